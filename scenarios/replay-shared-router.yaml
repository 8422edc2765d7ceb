# yaml-language-server: $schema=../schema/scenario.schema.json
name: Retries fill a router that others need
description: >
  One database gets slow. The retries of its callers take every place in a router, so that requests which never touch
  the database fail too. Published by DoorDash, on its outage of 12 May 2022: this chain of events.
  Assumed: that the retries were in app code, three tries at each of two layers; that half of the requests need the
  database; and all numbers. A service with 60 workers stands for the router.
defaults: { appTimeout: 1s, appRetries: { attempts: 3, backoff: 50ms } }
services:
  web:
    endpoints:
      track: { calls: [router/track] }
      browse: { calls: [router/browse] }
  router:
    workers: 60
    queue: 0
    cancels: true
    appRetries: false
    appTimeout: false
    endpoints:
      track: { calls: [deliveries] }
      browse: { calls: [menus] }
  deliveries: { calls: [db] }
  menus: { latency: 20ms }
  db: { latency: 100ms, workers: 5, queue: 600 }
faults:
  - { service: db, slowdown: 3, from: 15s, until: 45s }
load: { to: [web/track, web/browse], rate: 60, duration: 95s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 5s } }
