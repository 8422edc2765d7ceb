# yaml-language-server: $schema=../schema/scenario.schema.json
name: Errors that only coincide
description: >
  A fails 10% of its requests by itself. Its optional dependencies B and C each fail 10% of calls after a
  retry. While they take the blame, A unclaims 1.9 in 10 of its own errors, and nobody would retry those.
  Once it has learned that it does without them, it claims its errors again.

defaults: { retries: 1, backoff: 1ms }
services:
  A:
    calls:
      - parallel:
          - { to: B, optional: true }
          - { to: C, optional: true }
  B: {}
  C: {}
faults:
  - { service: A, errors: 10%, afterCalls: true }
  # Two attempts fail 31.6% x 31.6% = 10% of the time.
  - { service: B, errors: 31.6% }
  - { service: C, errors: 31.6% }
filter: { preset: ownership, calmBelow: 0 }
load: { requests: 5000, warmup: 500 requests }

variants:
  pinned fail-close:
    filter:
      pins: [{ dependency: "*", class: fail-close }]
  learned: {}

expect:
  - { served: { min: 88.5%, max: 91.5% } }
  - { variant: pinned fail-close, unclaimed: { A: { min: 13%, max: 25% } } }
  - variant: learned
    unclaimed: { A: { max: 0.49% } }
    edges:
      - { service: A, dependency: B, class: fail-open }
      - { service: A, dependency: C, class: fail-open }
