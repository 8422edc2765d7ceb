# yaml-language-server: $schema=../schema/scenario.schema.json
name: An overload that feeds itself
description: >
  D can serve 100 requests a second and gets 70. For two seconds it runs at a fifth of its speed. Its queue grows
  until every request times out before it is served, and the retries of three hops keep it that way.

defaults: { retries: 1, perTryTimeout: 1s }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { latency: 200ms, workers: 20, queue: 200 }
faults:
  - { service: D, slowdown: 5, from: 2s, until: 4s }
filter: { preset: ownership }
load: { rate: 70, duration: 17s }
phases:
  before: { until: 1.5s }
  10 s after: { from: 14s }

variants:
  without: { filter: false }
  with: {}
  adaptive: { filter: { preset: adaptive } }

expect:
  - { phase: before, served: { min: 95% } }
  - { variant: without, phase: 10 s after, served: { max: 5% } }
  - { variant: with, phase: 10 s after, served: { min: 95% }, load: { D: { max: 1.2 } } }
  - { variant: adaptive, phase: 10 s after, served: { min: 95% }, load: { D: { max: 1.2 } } }
  - { variant: adaptive, served: { atLeast: with, within: 5% } }
