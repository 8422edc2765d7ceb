# yaml-language-server: $schema=../schema/scenario.schema.json
name: A flaky leaf, then an outage
description: >
  Four services in a row, each behind its own Envoy, with one retry at every hop. First D fails half of its
  attempts: retries cure that, so count the requests served. Then D fails all of them: no retry can help, so
  count the load on D.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 50%, until: 400 requests }
  - { service: D, errors: 100%, from: 400 requests }
load: { requests: 650, clients: 4 }
phases:
  flaky leaf: { until: 400 requests }
  # adaptive first spends the retries that the cures have earned.
  "outage, settled": { from: 500 requests }

variants:
  plain retries: { filter: false }
  Uber's rule: { filter: { preset: uber } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { variant: plain retries, phase: flaky leaf, served: { min: 98% } }
  - { variant: Uber's rule, phase: flaky leaf, served: { min: 68%, max: 82% } }
  - { variant: adaptive, phase: flaky leaf, served: { min: 97% } }
  - { variant: plain retries, phase: "outage, settled", load: { D: 8 } }
  - { variant: Uber's rule, phase: "outage, settled", load: { D: 2 } }
  - { variant: adaptive, phase: "outage, settled", load: { D: { max: 1.15 } } }
