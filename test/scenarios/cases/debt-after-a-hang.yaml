description: >
  A hang of ten seconds overdraws a fixed budget. A minute later, one replica of twenty is still down.
defaults: { retries: 2, perTryTimeout: 3s }
filter: { retryBudget: { percent: 10 } }
services:
  api: { calls: [store] }
  store: { replicas: 20 }
faults:
  - { service: store, hangs: 100%, from: 1s, until: 11s }
  - { service: store, replica: 7, down: true, from: 11s }
load: { rate: 100, duration: 80s, warmup: 60s }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { served: { min: 99.5% } }
