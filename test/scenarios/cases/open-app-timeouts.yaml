description: >
  An open storm. Each app times out by itself and tries again, so no answer ever tells it to stop.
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
  0.2.0: { defaults: { module: ../../releases/0.2.0.wasm } }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, load: { db: 16 } }
  - { variant: ownership, load: { db: { atMost: 0.2.0, within: 0 } } }
  - { variant: adaptive, load: { db: { atMost: 0.2.0, within: 0 } } }
