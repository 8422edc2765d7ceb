# yaml-language-server: $schema=../schema/scenario.schema.json
name: One app drops all context
description: >
  E forwards no header, so its sidecar cannot tell that F caused its errors, and claims them. That costs one
  more layer of retries. Linking by time, which is on by default, wins it back.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F], forwards: none }
  F: {}
faults:
  - { service: F, errors: 100% }
filter: { preset: ownership }
load: { requests: 24, clients: 8 }

variants:
  without: { filter: false }
  no linking by time: { filter: { linkByTime: false } }
  with: { load: { requests: 100 } }

expect:
  - { served: 0% }
  - { variant: without, load: { F: 32 } }
  - { variant: no linking by time, load: { D: 1, E: 2, F: 4 } }
  - { variant: with, load: { F: { min: 2, max: 2.2 } } }
