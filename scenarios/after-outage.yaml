# yaml-language-server: $schema=../schema/scenario.schema.json
name: Retries come back after an outage
description: >
  D fails 1,000 requests, which spends C's budget and puts every dependency in trouble. Then D heals, and fails
  only two more requests, the 100th and the 200th. The last hop retries the first; every hop retries the second.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 100%, until: 1000 requests }
  - { service: D, errors: 100%, from: 1099 requests, until: 1100 requests }
  - { service: D, errors: 100%, from: 1199 requests, until: 1200 requests }
filter: { preset: ownership, retryBudget: { percent: 10 } }
load: { requests: 1200, clients: 4 }
phases:
  outage: { until: 1000 requests }
  100th after: { from: 1099 requests, until: 1100 requests }
  200th after: { from: 1199 requests }

variants:
  without: { filter: false, load: { requests: 50 } }
  with: {}

expect:
  - { variant: without, phase: outage, load: { D: 8 } }
  - { variant: with, phase: outage, load: { D: { max: 1.12 } } }
  - { variant: with, phase: 100th after, load: { B: 1, C: 1, D: 2 } }
  - { variant: with, phase: 200th after, load: { B: 2, C: { min: 3 } } }
