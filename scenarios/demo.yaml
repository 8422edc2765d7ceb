# yaml-language-server: $schema=../schema/scenario.schema.json
name: A flaky database, then an outage
description: >
  Four services in a row, each behind its own Envoy. Each app tries a call three times, in a loop of its own.
  First the database fails 40% of its attempts: retries cure that, so count the requests served.
  Then it fails all of them: no retry can help, so count the load on it.
defaults: { appRetries: { attempts: 3, backoff: 1ms } }
services:
  web: { calls: [cart] }
  cart: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 40%, until: 150 requests }
  - { service: db, errors: 100%, from: 150 requests }
load: { requests: 400, clients: 4 }
phases:
  flaky: { until: 140 requests }
  # buckstop first spends the retries that the cures have earned.
  "outage, settled": { from: 200 requests }
variants:
  without buckstop: { filter: false }
  with buckstop: {}
expect:
  - { phase: flaky, served: { min: 98% } }
  - { phase: "outage, settled", served: 0% }
  - { variant: without buckstop, phase: "outage, settled", load: { db: 27 } }
  - { variant: with buckstop, phase: "outage, settled", load: { db: { max: 1.25 } } }
