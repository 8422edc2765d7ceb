# yaml-language-server: $schema=../schema/scenario.schema.json
name: The chain over gRPC
description: Two retries at every hop, and D answers UNAVAILABLE. Each hop triples the load.

defaults: { protocol: grpc, retries: 2, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: {}
faults:
  - { service: D, errors: 100%, afterCalls: true }
filter: { preset: ownership }
load: { requests: 24, clients: 8 }

expect:
  - { served: 0% }
  - { variant: without, load: { A: 1, B: 3, C: 9, D: 27, E: 27 } }
  - { variant: with, load: { A: 1, B: 1, C: 1, D: 3, E: 3 } }
