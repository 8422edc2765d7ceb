# yaml-language-server: $schema=../schema/scenario.schema.json
name: Ten requests under one trace id
description: >
  A makes ten calls to B at once, and all ten fail. One fails because of its call to C; nine are open at that
  moment, and then fail by themselves. Only the one is unclaimed, so A retries the other nine.

defaults: { retries: 1, backoff: 1ms }
services:
  A:
    calls:
      - parallel: [B/lookup, B/sum, B/sum, B/sum, B/sum, B/sum, B/sum, B/sum, B/sum, B/sum]
  B:
    endpoints:
      lookup: { calls: [C] }
      sum: { latency: 50ms }
  C: {}
faults:
  - { service: C, errors: 100% }
  - { service: B/sum, errors: 100% }
filter: { preset: ownership }
load: { requests: 20, clients: 4 }

expect:
  - { served: 0% }
  - { variant: without, load: { B: 20, C: 4 } }
  - variant: with
    load: { B: 19, C: 2 }
    verdicts: { B: { passed: 20, own: 360 } }
