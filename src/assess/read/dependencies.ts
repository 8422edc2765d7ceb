import { nameFrom } from "../graph.ts";
import { isUnnamed } from "../names.ts";
import { textOf } from "./fields.ts";
import type { JsonFormat } from "./format.ts";

/** One link of Jaeger's /api/dependencies or Zipkin's /api/v2/dependencies. */
export const dependencies: JsonFormat = {
  name: "dependencies",
  matches: (item) => "parent" in item && "child" in item,
  read(link, sink) {
    const [caller, callee] = [nameFrom(link.parent), nameFrom(link.child)];
    const calls = Number("callCount" in link ? textOf(link.callCount) : 1);
    if (caller === undefined || callee === undefined) sink.skip("dependency without a parent or child");
    else if (isUnnamed(caller) || isUnnamed(callee))
      sink.skip("dependency of a service whose tracer has no name");
    else if (calls > 0 && calls < 2 ** 64) sink.dependency(caller, callee, calls);
    else sink.skip("dependency whose callCount is not a positive number");
  },
};
