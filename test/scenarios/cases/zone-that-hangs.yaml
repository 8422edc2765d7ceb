description: >
  The database never answers one of three replicas. That replica's retries time out too, but its caller's find another.
defaults: { retries: 1 }
services:
  shop: { calls: [stock] }
  stock: { replicas: 3, calls: [db], perTryTimeout: 200ms }
  db: {}
faults:
  - { service: db, hangs: 100%, callsFrom: { service: stock, replica: 2 }, from: 3s }
load: { rate: 50, duration: 23s, warmup: 3s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 99.9% } }
  - { variant: buckstop, served: { min: 98.5% } }
