description: >
  With twenty replicas a hop and two requests a second, each sidecar is slow to learn of a hang.
defaults: { retries: 1, perTryTimeout: 1s, replicas: 20 }
services:
  web: { calls: [api] }
  api: { calls: [logic] }
  logic: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 100% }
load: { rate: 2, duration: 30s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, load: { db: 16 } }
  - { variant: buckstop, load: { db: { max: 4 } } }
