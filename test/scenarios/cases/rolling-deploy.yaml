description: >
  One replica after another is down. A fixed budget of 10% cannot pay for the third of all calls that need a retry.
gateway: { retries: 2, backoff: 5ms }
defaults: { retries: 2, backoff: 5ms }
services:
  web: { calls: [orders] }
  orders: { replicas: 3 }
faults:
  - { service: orders, replica: 3, down: true, from: 40 requests, until: 160 requests }
  - { service: orders, replica: 2, gone: true, from: 160 requests }
load: { requests: 280, clients: 4, warmup: 40 requests }
variants:
  plain retries: { filter: false }
  fixed budget: { filter: { preset: ownership, retryBudget: { percent: 10 } } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, served: 100% }
  - { variant: fixed budget, served: { max: 95% } }
  - { variant: adaptive, served: { min: 99% } }
