# yaml-language-server: $schema=../schema/scenario.schema.json
name: Observe before you enforce
description: >
  In observe the storm is as large as without the filter, and the verdicts are those that enforce would give:
  D owns every error, and A, B and C only pass them on.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership }
load: { requests: 50, clients: 8 }

variants:
  without: { filter: false }
  observe: { filter: { mode: observe } }
  enforce: {}

expect:
  - { served: 0% }
  - { variant: without, load: { D: 8 } }
  - variant: observe
    load: { B: 2, C: 4, D: 8 }
    unclaimed: &verdicts { A: 100%, B: 100%, C: 100%, D: 0% }
    metrics:
      buckstop_verdicts_total{reason="own",mode="observe"}: 400
      buckstop_verdicts_total{reason="passed",mode="observe"}: 350
      buckstop_verdicts_total{mode="enforce"}: 0
  - { variant: enforce, load: { D: 2 }, unclaimed: *verdicts }
