# yaml-language-server: $schema=../schema/scenario.schema.json
name: Where buckstop serves fewer requests
description: >
  D fails half of its attempts at random, and more load does it no harm. Stacked retries try up to eight times,
  and hide nearly every error. buckstop sees a dependency in trouble and allows two tries. If you know that a
  dependency is like this, raise calmBelow in its caller.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 50% }
load: { requests: 1200, warmup: 200 requests }

variants:
  plain retries: { filter: false }
  buckstop: {}
  calm below 50%: { filter: { calmBelow: 0.5 } }

expect:
  - { variant: plain retries, served: { min: 99% }, load: { D: { min: 1.9, max: 2.1 } } }
  - { variant: buckstop, served: { min: 72%, max: 78% }, load: { D: { min: 1.45, max: 1.55 } } }
  - { variant: calm below 50%, served: { min: 99% } }
