# yaml-language-server: $schema=../schema/scenario.schema.json
name: Half of a service's attempts hang
description: >
  As in hang.yaml, but F answers half of its attempts. Too few calls time out for the guard to take every retry
  away. It takes them from requests that are themselves retries, or whose caller has left.

defaults: { retries: 1, perTryTimeout: 500ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: {}
faults:
  - { service: F, hangs: 50% }
filter: { preset: ownership }
load: { requests: 500, clients: 6 }

variants:
  without: { filter: false, load: { requests: 180 } }
  with: {}

expect:
  - { variant: without, load: { F: { min: 6.3 } } }
  - { variant: with, load: { F: { max: 4 } } }
