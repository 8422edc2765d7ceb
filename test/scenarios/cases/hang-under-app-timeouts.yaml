description: >
  Each app times out by itself and tries again, so no answer ever tells it to stop.
defaults: { appTimeout: 400ms, appRetries: { attempts: 2, counter: true, obeysStopSignals: true } }
services:
  web: { calls: [api] }
  api: { calls: [logic] }
  logic: { calls: [data] }
  data: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 100% }
load: { requests: 32 }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, load: { db: 16 } }
  - { variant: buckstop, load: { db: { max: 3 } } }
