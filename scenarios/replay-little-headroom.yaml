# yaml-language-server: $schema=../schema/scenario.schema.json
name: One retry is too many for a busy database
description: >
  A database at 93% of its capacity pauses for ten seconds. One retry after 1 s doubles its load for good.
  Published in "Metastable Failures in Distributed Systems" (HotOS 2021), as a worked example: 280 queries a second
  against a capacity of 300, the retry, the pause, and then 560 a second with none served.
  Assumed: a quarter of both rates, and a queue with no limit.
defaults: { appTimeout: 1s, appRetries: { attempts: 2, backoff: 1ms } }
services:
  app: { calls: [db] }
  db: { latency: 40ms, workers: 3 }
faults:
  # The pause: each worker takes one request that holds it for 10 s. The time to recover includes those 10 s.
  - { service: db, delay: 10s, from: 15s, until: 15100ms }
load: { rate: 70, duration: 210s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 10s } }
