import { writeFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";
import { packagePath } from "../../src/package.ts";
import { dashboard } from "./grafana.ts";

const filepath = packagePath("envoy/monitoring/dashboard.json");
writeFileSync(
  filepath,
  await format(JSON.stringify(dashboard()), { ...(await resolveConfig(filepath)), filepath }),
);
