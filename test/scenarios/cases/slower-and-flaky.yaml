description: >
  The database takes 30 times as long and fails half of its attempts. It is not full, so retries do it no harm.
defaults: { retries: 1 }
services:
  shop: { calls: [cart] }
  cart: { calls: [stock] }
  stock: { calls: [db] }
  db: { latency: 2ms }
faults:
  - { service: db, delay: 60ms, from: 5s }
  - { service: db, errors: 50%, from: 5s }
load: { rate: 50, duration: 45s, warmup: 5s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 99% } }
  - { variant: buckstop, served: { min: 95% } }
