description: >
  After a healthy spell, in which the sidecars come to rest, the service three hops down hangs.
defaults: { retries: 1, perTryTimeout: 300ms }
services:
  web: { calls: [api] }
  api: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 100%, from: 12s }
load: { rate: 60, duration: 16s, warmup: 12s }
variants:
  no rest: { filter: { preset: adaptive, rest: false } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, metrics: { buckstop_requests_at_rest_total: { min: 100 } } }
  - { variant: adaptive, load: { db: { atMost: no rest, within: 0.15 } } }
