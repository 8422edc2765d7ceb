description: >
  One of three replicas of search fails by itself, while the spell checker that it can do without is down.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [search] }
  search: { replicas: 3, calls: [{ to: spelling, optional: true }] }
  spelling: {}
faults:
  - { service: spelling, errors: 100% }
  - { service: search, replica: 2, errors: 100%, afterCalls: true, from: 300 requests }
load: { requests: 1000, clients: 4, warmup: 300 requests }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, served: { min: 99.5% } }
  - { variant: adaptive, served: { min: 99% } }
