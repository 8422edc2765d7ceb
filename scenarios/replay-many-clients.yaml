# yaml-language-server: $schema=../schema/scenario.schema.json
name: A hundred clients with one request a second each
description: >
  Each sidecar sees little traffic, and must still tell a flaky server from one that is down. It needs --runner model.
  Published by Marc Brooker in 2022, as a simulation: the clients, their rate, three retries, and a server that fails
  at random whatever its load. Assumed: that Envoy makes the retries, and that first half of the attempts fail, then all.
defaults: { retries: 3 }
services:
  client: { replicas: 100, calls: [server] }
  server: {}
faults:
  - { service: server, errors: 50%, until: 30s }
  - { service: server, errors: 100%, from: 30s }
load: { rate: 100, duration: 90s }
phases:
  flaky: { until: 29s }
  "outage, settled": { from: 70s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: buckstop, phase: flaky, served: { atLeast: plain retries, within: 1% } }
  - { variant: plain retries, phase: "outage, settled", load: { server: 4 } }
  - { variant: buckstop, phase: "outage, settled", load: { server: { max: 1.2 } } }
