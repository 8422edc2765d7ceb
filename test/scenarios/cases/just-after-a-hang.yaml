description: >
  Five replicas a hop have each seen a long hang. In the twenty seconds after it, one replica of the leaf is down.
defaults: { retries: 1, perTryTimeout: 300ms, replicas: 5 }
services:
  web: { calls: [api] }
  api: { calls: [data] }
  data: { calls: [db] }
  db: { replicas: 3 }
faults:
  - { service: db, hangs: 100%, until: 45s }
  - { service: db, replica: 2, down: true, from: 45s }
load: { rate: 5, duration: 66s, warmup: 46s }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  uber: { filter: { preset: uber } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { served: { min: 97% } }
