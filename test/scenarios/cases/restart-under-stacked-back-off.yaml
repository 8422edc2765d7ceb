description: >
  The database is away for 2 s. No app waits that long alone, but three in a row do.
defaults:
  { protocol: grpc, appRetries: { attempts: 4, backoff: 250ms, counter: true, obeysStopSignals: true } }
services:
  shop: { calls: [cart] }
  cart: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, down: true, from: 8s, until: 10s }
load: { rate: 10, duration: 14s, warmup: 7s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 100% } }
  - { variant: buckstop, served: { min: 98% } }
