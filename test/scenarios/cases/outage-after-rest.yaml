description: >
  After a healthy spell at 100 requests a second, in which the sidecars come to rest, the service five hops down fails.
defaults: { retries: 1 }
services:
  web: { calls: [api] }
  api: { calls: [logic] }
  logic: { calls: [data] }
  data: { calls: [proxy] }
  proxy: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, from: 1200 requests }
load: { rate: 100, requests: 1800 }
phases:
  first 200: { from: 1200 requests, until: 1400 requests }
  then: { from: 1400 requests }
variants:
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, metrics: { buckstop_requests_at_rest_total: { min: 300 } } }
  - { phase: first 200, load: { db: { max: 1.6 } } }
  - { phase: then, load: { db: { max: 1.15 } } }
