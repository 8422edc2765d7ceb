# yaml-language-server: $schema=../schema/scenario.schema.json
name: A call that outlives its request
description: >
  B starts a call to C, does not wait for it, and fails by itself. The call fails later, when other requests
  are open in B's sidecar. It must take the blame for none of them.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { latency: 10ms, calls: [{ to: C, detached: true }] }
  C: { latency: 100ms }
faults:
  - { service: B, errors: 100%, afterCalls: true }
  - { service: C, errors: 100% }
filter: { preset: ownership }
load: { requests: 120, clients: 4 }

expect:
  - { served: 0%, load: { B: 2, C: 4 } }
  - variant: with
    verdicts: { B: { own: 240, passed: 0 }, A: { passed: 120 } }
    metrics:
      buckstop_ledger_open: 0
      buckstop_calls_total{dependency="C",outcome="failure"}: 240
