# yaml-language-server: $schema=../schema/scenario.schema.json
name: Where ownership alone serves fewer requests
description: >
  D fails half of its attempts at random, and more load does it no harm. Stacked retries try up to eight times,
  and hide nearly every error. The ownership preset sees a dependency in trouble and allows two tries. The adaptive
  preset sees that retries cure these errors, and keeps them.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 50% }
filter: { preset: ownership }
load: { requests: 1200, warmup: 200 requests }

variants:
  plain retries: { filter: false }
  ownership: {}
  calm below 50%: { filter: { calmBelow: 0.5 } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { variant: plain retries, served: { min: 99% }, load: { D: { min: 1.85, max: 2.15 } } }
  - { variant: ownership, served: { min: 70%, max: 80% }, load: { D: { min: 1.45, max: 1.55 } } }
  - { variant: calm below 50%, served: { min: 99% } }
  - { variant: adaptive, served: { min: 98.5% }, load: { D: { max: 2.1 } } }
