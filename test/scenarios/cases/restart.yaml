description: >
  The only replica of a store restarts for 400 ms, which the back-off of the app's own client rides out.
defaults: { retries: 2, protocol: grpc }
services:
  api: { calls: [store], appRetries: { attempts: 4, backoff: 300ms, counter: true, obeysStopSignals: true } }
  store: {}
faults:
  - { service: store, down: true, from: 2s, until: 2400ms }
load: { rate: 100, duration: 3s }
phases:
  restart: { from: 2s, until: 2400ms }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, phase: restart, served: 100% }
  - { variant: adaptive, phase: restart, served: { min: 99% } }
