# yaml-language-server: $schema=../schema/scenario.schema.json
name: The last of ten services gets slow
description: >
  Nine hops retry once each, which makes 512 tries of every request.
  Published by Agoda, as a worked example: the depth, the retry, the 512, and at most 1.56x under a budget of 5%.
  Assumed: that only the last hop has a timeout, a quarter of the rate, and how long the fault lasts.
defaults: { retries: 1, backoff: 5ms, timeout: false }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: { calls: [G] }
  G: { calls: [H] }
  H: { calls: [I] }
  I: { calls: [J], perTryTimeout: 100ms }
  J: { latency: 10ms }
faults:
  - { service: J, delay: 1s, from: 50 requests }
load: { rate: 25, requests: 250, warmup: 50 requests, timeout: 2m }
variants:
  plain retries: { filter: false, load: { requests: 55 } }
  buckstop: {}
expect:
  - { served: 0% }
  - { variant: plain retries, load: { J: 512 } }
  - { variant: buckstop, load: { J: { max: 1.2 } } }
