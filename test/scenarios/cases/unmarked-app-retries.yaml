description: >
  On top of Envoy's retry, each app tries again in a loop that neither numbers its tries nor heeds a stop signal.
defaults: { retries: 1, backoff: 1ms, appRetries: { attempts: 2 } }
services:
  web: { calls: [api] }
  api: { calls: [logic] }
  logic: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100% }
load: { requests: 24, clients: 4 }
variants:
  plain retries: { filter: false, load: { requests: 2 } }
  buckstop: {}
expect:
  - { variant: plain retries, load: { db: 256 } }
  - { variant: buckstop, load: { db: { max: 2 } } }
