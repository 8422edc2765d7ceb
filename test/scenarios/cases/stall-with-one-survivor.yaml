description: >
  All three replicas stall for two seconds, and only one recovers. Two retries always find it.
defaults: { retries: 2, perTryTimeout: 200ms }
services:
  api: { calls: [store] }
  store: { replicas: 3 }
faults:
  - { service: store, hangs: 100%, from: 1s, until: 3s }
  - { service: store, replica: 2, hangs: 100%, from: 3s }
  - { service: store, replica: 3, hangs: 100%, from: 3s }
load: { rate: 30, duration: 11s, warmup: 7s }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  uber: { filter: { preset: uber } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { served: { min: 99% } }
