# yaml-language-server: $schema=../schema/scenario.schema.json
name: A gateway retries a service that sheds load
description: >
  A full API answers 503, and the Istio gateway in front of it tries each request three more times.
  Published by Scale AI, on an incident of August 2026: three retries on gateway-error, about four times the load, and
  39 requests a second without them. Assumed: the capacity, the queue, the slowdown, and that a 503 costs a quarter of
  an answer.
gateway: { retries: 3, retryOn: [connect-failure, gateway-error] }
services:
  api: { latency: 200ms, workers: 10, queue: 10, refusal: { status: 503, cost: 50ms } }
faults:
  - { service: api, slowdown: 3, from: 15s, until: 45s }
load: { rate: 39, duration: 70s }
phases:
  full: { from: 15s, until: 45s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, gateway: { retries: 0 } }
  buckstop: {}
expect:
  - { variant: plain retries, phase: full, load: { api: { min: 3 } } }
  - {
      variant: buckstop,
      phase: full,
      load: { api: { max: 1.5 } },
      served: { atLeast: plain retries, within: 0% },
    }
  - { variant: buckstop, recovery: { atMost: no retries, within: 3s } }
