description: >
  One of three replicas gets only errors. Its caller has no filter, and so could not lift a veto.
defaults: { retries: 1 }
services:
  shop: { calls: [stock], filter: false }
  stock: { replicas: 3, calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, callsFrom: { service: stock, replica: 2 }, from: 3s }
load: { rate: 50, duration: 23s, warmup: 3s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 99.9% } }
  - { variant: buckstop, served: { min: 99% } }
