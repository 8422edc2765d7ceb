description: >
  Ten replicas share one request a minute, so each has little evidence about a dependency that fails 20%.
defaults: { retries: 1 }
services:
  cron: { calls: [report] }
  report: { replicas: 10, calls: [db] }
  db: {}
faults:
  - { service: db, errors: 20% }
load: { rate: 0.0167, requests: 400 }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, served: { min: 99% } }
