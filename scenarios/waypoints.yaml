# yaml-language-server: $schema=../schema/scenario.schema.json
name: Three relays in a row, as waypoints
description: >
  The apps have no filter and no retries. Every call passes a relay in front of the callee, which retries twice.
  No relay can tie a call to a request, so each settles by its own bucket. First D fails 40% of attempts, then all.

services:
  A: { calls: [B], filter: false }
  B: { calls: [C], filter: false, relay: &waypoint { retries: 2, backoff: 1ms } }
  C: { calls: [D], filter: false, relay: *waypoint }
  D: { filter: false, relay: *waypoint }
faults:
  - { service: D, errors: 40%, until: 300 requests }
  - { service: D, errors: 100%, from: 300 requests }
load: { requests: 600, clients: 4 }
phases:
  flaky: { until: 300 requests }
  "outage, settled": { from: 400 requests }

variants:
  plain retries: { filter: false, load: { requests: 410 } }
  adaptive: { filter: { preset: adaptive } }

expect:
  - { phase: flaky, served: { min: 98% } }
  - { variant: plain retries, phase: "outage, settled", load: { D: 27 } }
  - { variant: adaptive, phase: "outage, settled", load: { D: { max: 1.3 } } }
