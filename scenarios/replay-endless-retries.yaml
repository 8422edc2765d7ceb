# yaml-language-server: $schema=../schema/scenario.schema.json
name: A fleet keeps asking a slow metadata service
description: >
  Ten storage nodes time out on a metadata service and ask again, so it never catches up.
  Published by AWS, on the DynamoDB event of September 2015: the timeouts, and that the nodes kept retrying.
  Assumed: that ten tries stand for retries without end, and all numbers.
defaults: { appTimeout: 1s, appRetries: { attempts: 10, backoff: 200ms } }
services:
  node: { replicas: 10, calls: [metadata] }
  metadata: { latency: 500ms, workers: 20, queue: 200 }
faults:
  - { service: metadata, slowdown: 3, from: 15s, until: 20s }
load: { rate: 25, duration: 60s }
variants:
  plain retries: { filter: false }
  no retries: { filter: false, defaults: { appRetries: false } }
  buckstop: {}
expect:
  - { variant: plain retries, recovery: never }
  - { variant: buckstop, recovery: { atMost: no retries, within: 5s } }
