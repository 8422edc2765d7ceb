# yaml-language-server: $schema=../schema/scenario.schema.json
name: A store loses most of its CPU for ten seconds
description: >
  Clients give up after 3 s and try again at once, so the store goes on working for callers that have left.
  Published in "Metastable Failures in the Wild" (OSDI 2022) and its artifact: 80% less CPU for 10 s, the timeout, four
  retries, 6,200 requests a second, about three times the load, and no recovery.
  Assumed: a hundredth of the rate, the capacity, a queue with no limit, and HTTP for the database's protocol.
defaults: { appTimeout: 3s, appRetries: { attempts: 5, backoff: 1ms } }
services:
  app: { calls: [store] }
  store: { latency: 50ms, workers: 6 }
faults:
  - { service: store, slowdown: 5, from: 15s, until: 25s }
load: { rate: 62, duration: 55s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
  "buckstop, Envoy retries":
    defaults: { appRetries: false, appTimeout: false, retries: 4, perTryTimeout: 3s }
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 3s } }
  - { variant: "buckstop, Envoy retries", recovery: { atMost: no retries, within: 3s } }
