description: >
  After a healthy spell at 1,000 requests a second, in which the sidecars come to rest, the service five hops down fails.
defaults: { retries: 1 }
services:
  web: { calls: [api] }
  api: { calls: [logic] }
  logic: { calls: [data] }
  data: { calls: [proxy] }
  proxy: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, from: 11000 requests }
load: { rate: 1000, requests: 11600 }
phases:
  first 200: { from: 11000 requests, until: 11200 requests }
  then: { from: 11200 requests }
variants:
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, metrics: { buckstop_requests_at_rest_total: { min: 3000 } } }
  - { phase: first 200, load: { db: { max: 1.6 } } }
  - { phase: then, load: { db: { max: 1.15 } } }
