# yaml-language-server: $schema=../schema/scenario.schema.json
name: A to G, with D failing
description: >
  Seven services in a row, each behind its own Envoy, with one retry at every hop. D calls E and then fails
  every request, so no retry can help and none is served. The question is how much extra load D must bear.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: { calls: [G] }
  G: {}
faults:
  - { service: D, errors: 100%, afterCalls: true }
load: { requests: 40, clients: 4 }

variants:
  plain retries: { filter: false }
  # A budget starts with ten retries in hand. The warm-up spends them.
  budget alone:
    filter: { ownership: false, retryBudget: { percent: 10 } }
    load: &longer { requests: 400, warmup: 50 requests }
  ownership alone: {}
  both:
    filter: { retryBudget: { percent: 10 } }
    load: *longer

expect:
  - { variant: plain retries, load: { D: 8 } }
  - { variant: budget alone, load: { D: { min: 1.30, max: 1.37 } } }
  - { variant: ownership alone, load: { D: 2 } }
  - { variant: both, load: { D: { min: 1.09, max: 1.12 } } }
