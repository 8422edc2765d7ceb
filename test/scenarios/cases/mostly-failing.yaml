description: >
  A known cost. At 70% random failures, too few retries cure to pay for all that plain retries would make.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [api] }
  api: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 70% }
load: { requests: 1000 }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, served: { min: 91% } }
  - { variant: adaptive, served: { min: 82% } }
