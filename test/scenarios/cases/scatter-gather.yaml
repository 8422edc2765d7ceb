description: >
  Each request needs ten answers from an index that fails a quarter of its attempts.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [search] }
  search: { calls: [gather] }
  gather: { calls: [{ parallel: [index, index, index, index, index, index, index, index, index, index] }] }
  index: {}
faults:
  - { service: index, errors: 25% }
load: { requests: 400, clients: 4 }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, served: { atLeast: plain retries, within: 1.1% } }
