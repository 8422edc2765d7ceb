# yaml-language-server: $schema=../schema/scenario.schema.json
name: Retries use up the quota that throttled them
description: >
  An API answers 429 when its quota is spent, and each throttled try counts against the quota.
  Published by Google, on the Cloud Build incident of October 2024: that retries kept the quota spent until their
  settings were changed. Assumed: five tries, and all numbers. A 429 that holds a worker as long as an answer does
  stands for the quota.
defaults: { appRetries: { attempts: 5, backoff: 200ms, counter: true, obeysStopSignals: true } }
services:
  manager: { calls: [api] }
  api: { latency: 100ms, workers: 5, queue: 5, refusal: { status: 429, cost: 100ms } }
faults:
  - { service: api, slowdown: 2, from: 15s, until: 20s }
load: { rate: 35, duration: 65s, timeout: 5m }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 5s } }
