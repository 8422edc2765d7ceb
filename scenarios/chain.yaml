# yaml-language-server: $schema=../schema/scenario.schema.json
name: Uber's chain
description: >
  Seven services in a row, with one retry at every hop. D calls E and then fails. Plain retries double the
  load at each hop. With buckstop only C, the caller next to the fault, retries.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: { calls: [G] }
  G: {}
faults:
  - { service: D, errors: 100%, afterCalls: true }
filter: { preset: ownership }
load: { requests: 50, clients: 8 }

expect:
  - served: 0%
  - variant: without
    load: { A: 1, B: 2, C: 4, D: 8, E: 8 }
  - variant: with
    load: { A: 1, B: 1, C: 1, D: 2, E: 2 }
    verdicts: { D: { own: 100 }, C: { passed: 50 }, B: { passed: 50 }, A: { passed: 50 } }
