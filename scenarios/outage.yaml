# yaml-language-server: $schema=../schema/scenario.schema.json
name: An outage five hops down, and the errors after it
description: >
  F fails 200 requests, and then one attempt in ten. No retry cures the outage, so adaptive soon allows one for
  every ten calls, with no budget in its config. The first cures afterwards earn the retries back.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: {}
faults:
  - { service: F, errors: 100%, until: 200 requests }
  - { service: F, errors: 10%, from: 200 requests }
load: { requests: 1000, clients: 4 }
phases:
  onset: { until: 50 requests }
  settled: { from: 50 requests, until: 195 requests }
  after: { from: 200 requests }

variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { phase: settled, served: 0% }
  - { variant: plain retries, phase: settled, load: { F: 32 } }
  - { variant: ownership, phase: settled, load: { F: 2 } }
  - { variant: adaptive, phase: settled, load: { F: { max: 1.15 } } }
  - { variant: adaptive, phase: after, served: { min: 99% } }
