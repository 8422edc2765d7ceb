description: >
  Timeouts shrink towards the entry, so every hop retries before the one below has seen a timeout.
defaults: { retries: 1, timeout: 30s }
services:
  web: { calls: [api], perTryTimeout: 400ms }
  api: { calls: [logic], perTryTimeout: 2s }
  logic: { calls: [data], perTryTimeout: 6s }
  data: { calls: [db], perTryTimeout: 12s }
  db: {}
faults:
  - { service: db, hangs: 100% }
load: { rate: 5, duration: 5s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, load: { db: 16 } }
  - { variant: buckstop, load: { db: { max: 2.2 } } }
