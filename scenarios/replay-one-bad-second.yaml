# yaml-language-server: $schema=../schema/scenario.schema.json
name: One bad second
description: >
  A service does its work and then fails, for one second. Retries nearly triple its load, and serve some
  requests that buckstop loses. At this capacity it recovers at once either way.
  Published by Yandex in 2024, with a simulator: 10 ms of work, capacity for 2.16 times the load, two retries in the
  client, timeouts of 100 to 300 ms, and a queue with no limit. Assumed: 200 ms for every timeout, the rate, and
  requests that arrive evenly.
defaults: { appTimeout: 200ms, appRetries: { attempts: 3, backoff: 1ms } }
services:
  orders: { calls: [prices] }
  prices: { latency: 10ms, workers: 7 }
faults:
  - { service: prices, errors: 100%, from: 12s, until: 13s }
load: { rate: 324, duration: 20s }
phases:
  bad second: { from: 12s, until: 13s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, phase: bad second, load: { prices: { min: 2.5 } } }
  - { variant: buckstop, phase: bad second, load: { prices: { max: 1.3 } } }
  - { variant: buckstop, recovery: { atMost: no retries, within: 0s } }
