# yaml-language-server: $schema=../schema/scenario.schema.json
name: One replica is cut off
description: >
  One of three replicas of C cannot connect to D. The fault is that replica's, so it claims the error, and B's
  retry goes to another replica. If it unclaimed, as Uber's rule has it, a third of the requests would fail.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D], replicas: 3 }
  D: {}
faults:
  - { service: C, replica: 1, cannotReach: D }
filter: { preset: ownership }
load: { requests: 300, clients: 32 }

variants:
  without: { filter: false }
  with: {}
  unreached errors unclaimed: { filter: { handUpUnreached: false } }

expect:
  - { variant: without, served: 100% }
  - variant: with
    served: { near: without, within: 1% }
    load: { B: 1, C: { min: 1.2, max: 1.6 }, D: 1 }
    unclaimed: { C: 0% }
  - { variant: unreached errors unclaimed, served: { min: 64%, max: 70% } }
