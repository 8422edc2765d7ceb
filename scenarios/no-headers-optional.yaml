# yaml-language-server: $schema=../schema/scenario.schema.json
name: Apps that forward nothing, and a dead optional dependency
description: >
  B fails 10% of its requests by itself, and each of them has just seen a call to the cache fail. Linked by time
  alone, the cache would take the blame, and A would not retry. But most of the cache's failures are followed
  by no failed request, so B learns not to trust those links.

defaults: { retries: 1, backoff: 1ms, forwards: none }
services:
  A: { calls: [B] }
  B: { calls: [{ to: cache, optional: true }] }
  cache: {}
faults:
  - { service: cache, down: true }
  - { service: B, errors: 10%, afterCalls: true }
filter: { preset: ownership }
load: { requests: 3000 }

expect:
  - { variant: with, unclaimed: { B: { max: 3% } }, served: { near: without, within: 0.35% } }
