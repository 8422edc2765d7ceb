description: >
  At one call a minute, a hang of twenty minutes is over, and one of three replicas is down.
defaults: { retries: 2, perTryTimeout: 1s }
services:
  cron: { calls: [store] }
  store: { replicas: 3 }
faults:
  - { service: store, hangs: 100%, until: 20 requests }
  - { service: store, replica: 2, down: true, from: 20 requests }
load: { rate: 0.0167, requests: 35, warmup: 20 requests }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  uber: { filter: { preset: uber } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { served: { min: 99% } }
