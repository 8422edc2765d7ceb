description: >
  Thirty new sidecars have yet to learn that their dead dependency is optional, and their apps fail 10% by themselves.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [search] }
  search: { replicas: 30, calls: [{ to: spelling, optional: true }] }
  spelling: {}
faults:
  - { service: spelling, errors: 100% }
  - { service: search, errors: 10%, afterCalls: true }
load: { requests: 300, clients: 4 }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, served: { atLeast: plain retries, within: 1% } }
