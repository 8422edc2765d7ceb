# yaml-language-server: $schema=../schema/scenario.schema.json
name: First outage on new sidecars
description: >
  The sidecars have seen no traffic when D fails. An edge is blamed until it is shown to be optional, and a
  dependency is in trouble until it is shown to be calm, so the very first request is held to 2x.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership }
load: { requests: 40 }
phases:
  first request: { until: 1 request }

expect:
  - { served: 0% }
  - { variant: without, phase: first request, load: { D: 8 } }
  - { variant: with, phase: first request, load: { D: 2 } }
  - { variant: with, load: { D: 2 } }
