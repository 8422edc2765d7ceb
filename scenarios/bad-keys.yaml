# yaml-language-server: $schema=../schema/scenario.schema.json
name: Keys that always fail
description: >
  5% of keys fail at F however often they are tried, and five hops try each of them 32 times. So few errors
  leave F calm, but the retries of one bad key soon put it in trouble, which ends them.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: {}
faults:
  - { service: F, badKeys: 5% }
filter: { preset: ownership }
load: { requests: 2000 }

expect:
  - { variant: without, load: { F: { min: 2.1, max: 3 } } }
  - { variant: with, load: { F: { max: 1.2 } }, served: { near: without, within: 0% } }
