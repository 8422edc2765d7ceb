# yaml-language-server: $schema=../schema/scenario.schema.json
name: A failure after a good call
description: C calls D, which answers, and then fails by itself. C claims the error, so B retries and A does not.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: C, errors: 100%, afterCalls: true }
filter: { preset: ownership }
load: { requests: 50, clients: 8 }

expect:
  - { served: 0% }
  - { variant: without, load: { B: 2, C: 4, D: 4 } }
  - variant: with
    load: { B: 1, C: 2, D: 2 }
    verdicts: { C: { own: 100, passed: 0 }, B: { passed: 50 } }
