description: >
  Half of the attempts at db hang, and the others are answered at once. Each hop waits long enough for the retries
  below it, so they cure.
defaults: { retries: 1, backoff: 1ms }
services:
  web: { calls: [api], perTryTimeout: 2s }
  api: { calls: [data], perTryTimeout: 800ms }
  data: { calls: [db], perTryTimeout: 300ms }
  db: {}
faults:
  - { service: db, hangs: 50% }
load: { requests: 500, rate: 40, warmup: 100 requests }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, served: { min: 97.5% } }
  - { variant: ownership, served: { max: 85% } }
  - { variant: adaptive, served: { atLeast: plain retries, within: 2% }, load: { db: { max: 2.3 } } }
