description: >
  Apps forward nothing, and answer long after the failed call, since they wait for a slower one beside it.
defaults: { retries: 1, forwards: none }
services:
  web: { calls: [api] }
  api: { calls: [{ parallel: [data, audit/long] }] }
  data: { calls: [{ parallel: [db, audit/short] }] }
  audit: { endpoints: { long: { latency: 800ms }, short: { latency: 200ms } } }
  db: {}
faults:
  - { service: db, errors: 100% }
load: { requests: 40 }
variants:
  plain retries: { filter: false, load: { requests: 8 } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, load: { db: 8 } }
  - { variant: adaptive, load: { db: { max: 1.6 } } }
