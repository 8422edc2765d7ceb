description: >
  A known cost. The retries of keys that always fail drain the buckets that the cures of random errors fill.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [api] }
  api: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, badKeys: 15%, status: 500 }
  - { service: db, errors: 20% }
load: { requests: 1500 }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, served: { atLeast: ownership, within: 0.5% } }
