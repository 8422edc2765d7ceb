# yaml-language-server: $schema=../schema/scenario.schema.json
name: An optional dependency becomes required
description: >
  B has done without C for 200 requests, and has learned that. Then a release makes it need C, which is still
  failing. Within 20 failures B blames C, and A stops retrying.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [{ to: C, optional: { until: 200 requests } }] }
  C: {}
faults:
  - { service: C, errors: 100% }
filter: { preset: ownership }
load: { requests: 300, clients: 2 }
phases:
  optional: { until: 200 requests }
  first failure: { from: 200 requests, until: 201 requests }
  after 20 failures: { from: 220 requests }

expect:
  - { phase: optional, served: 100%, load: { C: 2 } }
  - { variant: without, phase: after 20 failures, load: { C: 4 } }
  - { variant: with, phase: first failure, unclaimed: { B: 0% } }
  - { variant: with, phase: after 20 failures, unclaimed: { B: 100% }, load: { C: 2 } }
