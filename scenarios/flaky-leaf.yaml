# yaml-language-server: $schema=../schema/scenario.schema.json
name: A leaf that fails 20% at random
description: >
  One retry leaves 4% of calls failing. Uber's rule passes those up as final. The ownership preset sees that the dependency
  is calm, and lets the hops above retry them.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 20% }
filter: { preset: ownership }
load: { requests: 2000 }

variants:
  plain retries: { filter: false }
  Uber's rule: { filter: { preset: uber } }
  ownership: {}

expect:
  - { load: { D: { max: 1.3 } } }
  - { variant: plain retries, served: { min: 99.9% } }
  - { variant: Uber's rule, served: { min: 94.5%, max: 97.5% } }
  - { variant: ownership, served: { min: 99% } }
