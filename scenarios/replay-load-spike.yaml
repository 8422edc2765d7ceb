# yaml-language-server: $schema=../schema/scenario.schema.json
name: A spike in load outlasts itself
description: >
  Load triples for ten seconds. Each call has ten tries of 500 ms, which keep the service full afterwards.
  Published by the authors of Blueprint (SOSP 2023), for their hotel reservation system: the timeout, the tries, the
  tripling, and no recovery. We recall these figures and have not checked them against the paper.
  Assumed: only the search path, its capacity and queue, a 400th of the rate, and a third of the spike's length.
defaults: { protocol: grpc, appTimeout: 500ms, appRetries: { attempts: 10, backoff: 1ms } }
services:
  site: { calls: [search] }
  search: { calls: [places, prices] }
  places: {}
  prices: { latency: 100ms, workers: 5, queue: 100 }
load:
  rate: 25
  rateChanges: [{ at: 5s, rate: 75 }, { at: 15s, rate: 25 }]
  duration: 35s
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 4s } }
