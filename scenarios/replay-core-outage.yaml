# yaml-language-server: $schema=../schema/scenario.schema.json
name: A core service fails six hops down
description: >
  Every hop above a failing service retries once.
  Published by Uber, on an incident of November 2025: a service more than five calls deep, and that 10% budgets alone
  would have added 46% to 135% to its load. Assumed: six hops with one retry each, made by Envoy and not by a library,
  errors that come at once, and the rate.
defaults: { retries: 1 }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: { calls: [G] }
  G: {}
faults:
  - { service: G, errors: 100%, from: 100 requests, until: 850 requests }
load: { rate: 50, requests: 1000 }
phases:
  outage: { from: 100 requests, until: 850 requests }
variants:
  plain retries: { filter: false, load: { requests: 120 } }
  10% budgets:
    { filter: { preset: ownership, ownership: false, timeoutGuard: false, retryBudget: { percent: 10 } } }
  buckstop: {}
expect:
  - { variant: plain retries, phase: outage, load: { G: 64 } }
  - { variant: 10% budgets, phase: outage, load: { G: { min: 1.46, max: 2.35 } } }
  - { variant: buckstop, phase: outage, load: { G: { max: 1.2 } } }
  - { variant: buckstop, recovery: 0s }
