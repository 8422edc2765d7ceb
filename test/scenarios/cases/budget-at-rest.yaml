description: >
  While the caller rests, one of two replicas begins to fail. Every retry succeeds, and a budget of 10% must hold all the same.
defaults: { retries: 1, backoff: 1ms }
filter: { preset: adaptive, retryBudget: { percent: 10 } }
services:
  api: { calls: [store] }
  store: { replicas: 2 }
faults:
  - { service: store, replica: 1, errors: 100%, from: 12s }
load: { rate: 200, duration: 20s, warmup: 16s }
variants:
  plain retries:
    filter: false
    faults: [{ service: store, replica: 1, errors: 100% }]
    load: { duration: 1s, warmup: 0s }
  adaptive: {}
expect:
  - { variant: adaptive, metrics: { buckstop_requests_at_rest_total: { min: 200 } } }
  - { variant: plain retries, load: { store: { min: 1.45 } } }
  - { variant: adaptive, load: { store: { max: 1.12 } } }
