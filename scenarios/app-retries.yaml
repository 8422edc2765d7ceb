# yaml-language-server: $schema=../schema/scenario.schema.json
name: Retry loops in app code
description: >
  Envoy retries nothing here. Each app tries a call three times, and numbers its tries in a header, as the AWS
  SDKs do. Once the callee has unclaimed an error, the sidecar answers the later tries itself, or tells a client
  that listens to give up.

defaults:
  appRetries: { attempts: 3, counter: true }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership }
load: { requests: 40 }

variants:
  without: { filter: false }
  with: {}
  stop signals alone:
    filter: { absorb: never }
    defaults: { appRetries: { attempts: 3, obeysStopSignals: true } }

expect:
  - { served: 0% }
  - { variant: without, load: { B: 3, C: 9, D: 27 } }
  - { variant: with, load: { B: 1, C: 1, D: 3 } }
  - { variant: stop signals alone, load: { B: 1, C: 1, D: 3 } }
