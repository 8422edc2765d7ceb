# yaml-language-server: $schema=../schema/scenario.schema.json
name: Half of a service's attempts hang
description: >
  As in hang.yaml, but F answers half of its attempts. Retries cure some of that, but a cure that comes after its
  caller has timed out earns nothing, and then a retry gets no retries of its own.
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
