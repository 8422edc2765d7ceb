# yaml-language-server: $schema=../schema/scenario.schema.json
name: End clients and their gateway both retry
description: >
  A token service answers slowly for ten seconds. Editors time out and retry, and the gateway retries each of their tries.
  Published by GitHub, on its incident of 17 August 2026: retries at both layers, and about ten times the usual traffic.
  Assumed: five tries in the editor and two in the gateway, the timeouts, the queue, a service that is half busy, and
  about a hundredth of the rate.
gateway: { retries: 1, perTryTimeout: 1s }
services:
  tokens: { latency: 100ms, workers: 10, queue: 500 }
faults:
  - { service: tokens, slowdown: 5, from: 15s, until: 25s }
load: { rate: 50, duration: 55s, timeout: 3s, clientRetries: { attempts: 5, backoff: 100ms } }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, gateway: { retries: 0 }, load: { clientRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 3s } }
