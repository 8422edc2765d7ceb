# yaml-language-server: $schema=../schema/scenario.schema.json
name: Apps that forward nothing
description: >
  No app copies any header to its calls, so nothing ties a call to its request. The sidecars link them by time.

defaults: { retries: 1, forwards: none }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: {}
faults:
  - { service: E, errors: 100% }
filter: { preset: ownership }
load: { requests: 400 }

variants:
  without: { filter: false, load: { requests: 24 } }
  no time links: { filter: { linkByTime: false }, load: { requests: 24 } }
  with: {}
  adaptive: { filter: { preset: adaptive }, load: { warmup: 100 requests } }

expect:
  - { served: 0% }
  - { variant: without, load: { E: 16 } }
  - { variant: no time links, load: { E: 16 } }
  - { variant: with, load: { E: { max: 2.2 } } }
  - { variant: adaptive, load: { E: { max: 1.15 } } }
