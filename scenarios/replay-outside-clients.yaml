# yaml-language-server: $schema=../schema/scenario.schema.json
name: Outside clients hammer an API that is down
description: >
  An identity service fails every request at once, and its customers' clients retry.
  Published by Google, on the Cloud IAM incident of April 2020: that all requests failed, and that the retries set off
  its protection against denial of service. Assumed: five tries by clients that heed a stop signal, the rate, and 20 s
  in place of 54 minutes.
gateway: true
services:
  api: { calls: [identity] }
  identity: {}
faults:
  - { service: identity, errors: 100%, status: 500, from: 15s, until: 35s }
load:
  rate: 50
  duration: 42s
  clientRetries: { attempts: 5, backoff: 200ms, counter: true, obeysStopSignals: true }
phases:
  outage: { from: 15s, until: 34s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { recovery: { max: 1s } }
  - { variant: plain retries, phase: outage, load: { identity: 5 } }
  - { variant: buckstop, phase: outage, load: { identity: { max: 1.3 } } }
