# yaml-language-server: $schema=../schema/scenario.schema.json
name: A service hangs
description: >
  F never answers. Every hop has the same per-try timeout, so each caller has left before a claim could reach
  it, and no app stops work when its caller leaves. Ownership cannot help. The bucket takes retries away
  from a dependency whose calls keep timing out.
defaults: { retries: 1, perTryTimeout: 500ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: {}
faults:
  - { service: F, hangs: 100% }
filter: { preset: ownership }
load: { requests: 84, clients: 6 }
phases:
  first 60: { until: 60 requests }
  later: { from: 60 requests }

variants:
  without: { filter: false, load: { requests: 6 } }
  ownership alone: { filter: { timeoutGuard: false }, load: { requests: 6 } }
  with: {}
  adaptive: { filter: { preset: adaptive } }

expect:
  - { served: 0% }
  - { variant: without, load: { F: 32 } }
  - { variant: ownership alone, load: { F: 32 } }
  - { variant: with, phase: first 60, load: { F: { max: 4 } } }
  - { variant: with, phase: later, load: { F: { max: 1.2 } } }
  - { variant: adaptive, phase: first 60, load: { F: { max: 1.6 } } }
  - { variant: adaptive, phase: later, load: { F: { max: 1.2 } } }
