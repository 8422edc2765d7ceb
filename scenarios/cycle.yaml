# yaml-language-server: $schema=../schema/scenario.schema.json
name: A cycle
description: >
  A calls B, and B calls back into A, where the request fails. A's sidecar has two requests of one trace open
  at once, and must claim the inner one and unclaim the outer one.

defaults: { retries: 1, backoff: 1ms }
gateway: { retries: 1, backoff: 1ms }
services:
  A:
    endpoints:
      outer: { calls: [B] }
      inner: {}
  B: { calls: [A/inner] }
faults:
  - { service: A/inner, errors: 100% }
filter: { preset: ownership }
load: { to: A/outer, requests: 50, clients: 8 }

variants:
  without: { filter: false }
  with: {}
  trace id only: { defaults: { forwards: [trace] } }

expect:
  - { served: 0% }
  - { variant: without, load: { A: 10, B: 4 } }
  - &right
    variant: with
    load: { A: 3, B: 1 }
    verdicts: { A: { own: 100, passed: 50 }, B: { passed: 50 } }
    metrics: { buckstop_ledger_open: 0 }
  - { <<: *right, variant: trace id only }
