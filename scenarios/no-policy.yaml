# yaml-language-server: $schema=../schema/scenario.schema.json
name: The caller next to the fault does not retry
description: >
  C has no retry policy, so nobody has retried D's error when it reaches C. C claims it, which hands the one
  retry up to B.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D], retries: 0 }
  D: {}
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership }
load: { requests: 50, clients: 8 }

expect:
  - { served: 0% }
  - { variant: without, load: { B: 2, C: 4, D: 4 } }
  - variant: with
    load: { B: 1, C: 2, D: 2 }
    verdicts: { C: { unretried: 100 }, B: { passed: 50 } }
