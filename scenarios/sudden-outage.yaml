# yaml-language-server: $schema=../schema/scenario.schema.json
name: An outage after calm
description: >
  After 1,000 healthy requests every dependency is calm, and all five hops may retry. Then F fails. It takes a
  few failed calls for E to see that F is in trouble, and that is all the storm there is.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: {}
faults:
  - { service: F, errors: 100%, from: 1000 requests }
filter: { preset: ownership }
load: { requests: 1500 }
phases:
  healthy: { until: 1000 requests }
  outage: { from: 1000 requests }

variants:
  without: { filter: false, load: { requests: 1030 } }
  with: {}

expect:
  - { phase: healthy, served: 100%, load: { F: 1 } }
  - { variant: without, phase: outage, load: { F: 32 } }
  - { variant: with, phase: outage, load: { F: { max: 2.1 } } }
