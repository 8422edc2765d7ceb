description: >
  One route of a service hangs. Its other route needs retries, because one of three replicas is down.
defaults: { retries: 2, perTryTimeout: 250ms }
services:
  web:
    endpoints:
      read: { calls: [docs/read] }
      export: { calls: [{ to: docs/export, optional: true }] }
  docs: { replicas: 3, endpoints: { read: {}, export: {} } }
faults:
  - { service: docs/export, hangs: 100% }
  - { service: docs, replica: 3, down: true, from: 3s }
load: { to: [web/read, web/export], rate: 50, duration: 15s, warmup: 3s }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  uber: { filter: { preset: uber } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { served: { min: 99% } }
