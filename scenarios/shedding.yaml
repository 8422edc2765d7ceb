# yaml-language-server: $schema=../schema/scenario.schema.json
name: A full service that sheds load
description: >
  For three seconds D has half the capacity that its traffic needs, and refuses what does not fit in its queue.
  Each refusal costs it work. A retry may succeed, but only in another request's place, so adaptive must not
  take such successes for cures and let the hops above retry.

defaults: { retries: 1, retryOn: [5xx, 429, unavailable, resource-exhausted] }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { latency: 100ms, workers: 6, queue: 6, refusal: { status: 503, cost: 20ms } }
faults:
  - { service: D, slowdown: 3, from: 1s, until: 4s }
load: { rate: 40, duration: 7s }
phases:
  full: { from: 1s, until: 4s }
  after: { from: 5500ms }

variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { variant: plain retries, phase: full, load: { D: { min: 4 } } }
  - { variant: ownership, phase: after, served: { min: 95% } }
  - { variant: adaptive, phase: after, served: { min: 95% } }
  - { variant: adaptive, served: { atLeast: ownership, within: 5% } }
  - { variant: adaptive, phase: full, load: { D: { max: 1.5 } } }
