/** Each library alone, in an outage of a service that has no sidecar. docs/apps.md has the table. */
import { describe, expect, test } from "vitest";
import type { Library } from "./chain.ts";
import { outage } from "./faults.ts";
import { playTogether, type Run, TRACING } from "./play.ts";

const TRIES: Record<Library, number> = {
  urllib3: 4,
  tenacity: 3,
  botocore: 3,
  "go-retryablehttp": 5,
  "grpc-go": 12, // four by the library, and Istio's policy makes three of each
  got: 3,
  "axios-retry": 4,
  resilience4j: 3,
};
const LIBRARIES = Object.keys(TRIES) as Library[];

const runs: Record<string, Run> = {};
for (const library of LIBRARIES) {
  const alone = { libraries: [library], isLeafOutside: true };
  runs[`${library}, no filter`] = { ...alone, hasFilter: false, isTraced: true, fault: outage(3) };
  for (const [tracing, isTraced] of TRACING)
    runs[`${library}, ${tracing}`] = { ...alone, hasFilter: true, isTraced, fault: outage(200) };
}
const figures = playTogether(runs);

describe.each(LIBRARIES)("%s", (library) => {
  test(`makes ${TRIES[library]}x without the filter`, () => {
    expect(figures(`${library}, no filter`)).toMatchObject({
      load: TRIES[library],
      served: 0,
      servedAfter: 1,
    });
  });

  test.each(TRACING)("makes at most 1.3x with it, and then serves everything again: %s", (tracing) => {
    const { load, servedAfter } = figures(`${library}, ${tracing}`);
    expect(load).toBeGreaterThan(1);
    expect(load).toBeLessThanOrEqual(1.3);
    expect(servedAfter).toBe(1);
  });

  test.each(TRACING)("gives the app the error that it would have had anyway: %s", (tracing) => {
    // A refusal has the status of the real failure, but not the body in which S3 names its error.
    const refusals = library === "botocore" ? ["ClientError 503"] : [];
    const { errors } = figures(`${library}, no filter`);
    expect(figures(`${library}, ${tracing}`).errors).toEqual([...refusals, ...errors]);
  });
});
