description: >
  Each app's own deadline ends its call during Envoy's last try, so no call ever times out in Envoy.
defaults: { retries: 2, perTryTimeout: 300ms, appTimeout: 780ms, backoff: 1ms }
services:
  web: { calls: [api] }
  api: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 100% }
load: { requests: 40, clients: 4, warmup: 20 requests }
variants:
  plain retries: { filter: false, load: { requests: 4, warmup: 0 requests } }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, load: { db: 27 } }
  - { variant: ownership, load: { db: { max: 1.5 } } }
  - { variant: adaptive, load: { db: { max: 1.5 } } }
