# yaml-language-server: $schema=../schema/scenario.schema.json
name: One bad zone
description: >
  D is healthy, but answers one of C's three replicas with errors. That replica's retry fails too, so ownership
  takes the error as final. Under adaptive, B sees that its own retries cure it, and keeps them.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D], replicas: 3 }
  D: {}
faults:
  - { service: D, errors: 100%, callsFrom: { service: C, replica: 1 } }
load: { requests: 600, clients: 4 }

variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { variant: plain retries, served: 100% }
  - { variant: ownership, served: { min: 64%, max: 70% } }
  - { variant: adaptive, served: { min: 99% } }
