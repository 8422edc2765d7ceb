# yaml-language-server: $schema=../schema/scenario.schema.json
name: A partial roll-out
description: >
  Only B and C run the filter. D sends no claim, which counts as claiming. A needs no filter to obey B,
  because Envoy itself honours the veto.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B], filter: false }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { filter: false }
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership }
load: { requests: 50, clients: 8 }

expect:
  - { served: 0% }
  - { variant: without, load: { D: 8 } }
  - { variant: with, load: { B: 1, C: 1, D: 2 } }
