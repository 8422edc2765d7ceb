# yaml-language-server: $schema=../schema/scenario.schema.json
name: Rare hangs
description: >
  1% of D's attempts hang, and a retry nearly always gets an answer. The filter must leave these retries
  alone.

defaults: { retries: 1, perTryTimeout: 1s }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, hangs: 1% }
filter: { preset: ownership }
load: { requests: 2000, clients: 16 }

variants:
  no retries: { filter: false, defaults: { retries: 0 } }
  without: { filter: false }
  with: {}

expect:
  - { variant: no retries, served: { max: 99.5% } }
  - { variant: with, served: { near: without, within: 0.1% } }
