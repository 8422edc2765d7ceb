description: >
  The database is down, and is the only service with the filter. Its callers retry twice and forward the trace id.
defaults: { retries: 2 }
services:
  shop: { replicas: 5, filter: false, calls: [stock] }
  stock: { replicas: 5, filter: false, calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, from: 3s }
load: { rate: 50, duration: 23s, warmup: 8s }
variants:
  plain retries: { filter: false, load: { duration: 9s } }
  buckstop: {}
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 9 } }
  - { variant: buckstop, load: { db: { max: 1.5 } } }
