# yaml-language-server: $schema=../schema/scenario.schema.json
name: Apps that forward nothing, and a failing background job
description: >
  B fails 30% of its requests by itself, while a background job of its own fails 20 times a second. Most of the
  job's calls fall within a failing request, and must not take the blame for it.

defaults: { retries: 1, backoff: 1ms, forwards: none }
services:
  A: { calls: [B] }
  B:
    latency: 20ms
    jobs: [{ every: 50ms, calls: [archive] }]
  archive: {}
faults:
  - { service: archive, errors: 100% }
  - { service: B, errors: 30% }
filter: { preset: ownership }
load: { rate: 200, requests: 2000 }

expect:
  - { variant: with, unclaimed: { B: { max: 1.99% } }, served: { near: without, within: 0.5% } }
