# yaml-language-server: $schema=../schema/scenario.schema.json
name: A required and an optional dependency fail together
description: >
  B has learned that it does without its cache. Then the cache and the database fail together for 1,000
  requests. The database explains those failures, so they teach B nothing about the cache: afterwards B still
  claims its own errors.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B:
    calls:
      - parallel: [database, { to: cache, optional: true }]
  database: {}
  cache: {}
faults:
  - { service: cache, errors: 100% }
  - { service: database, errors: 100%, from: 100 requests, until: 1100 requests }
  - { service: B, errors: 100%, afterCalls: true, from: 1100 requests }
filter: { preset: ownership }
load: { requests: 1105 }
phases:
  both fail: { from: 100 requests, until: 1100 requests }

variants:
  without: { filter: false, load: { requests: 200 } }
  with: {}

expect:
  - { variant: without, phase: both fail, load: { database: 4 } }
  - { variant: with, phase: both fail, load: { database: { max: 2.1 } } }
  - variant: with
    # Five errors of B's own, each retried once.
    verdicts: { B: { coincidence: 10 } }
    edges:
      - { service: B, dependency: database, class: fail-close }
      - { service: B, dependency: cache, class: fail-open }
