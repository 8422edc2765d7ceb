description: >
  An open storm. With twenty replicas a hop and two requests a second, each sidecar is slow to learn of a hang.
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
  0.2.0: { defaults: { module: ../../releases/0.2.0.wasm } }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, load: { db: 16 } }
  - { variant: ownership, load: { db: { atMost: 0.2.0, within: 0.3 } } }
  - { variant: adaptive, load: { db: { atMost: 0.2.0, within: 0.3 } } }
