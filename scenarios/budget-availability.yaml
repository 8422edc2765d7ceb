# yaml-language-server: $schema=../schema/scenario.schema.json
name: What a budget costs in availability
description: >
  One retry under a 10% budget, for a callee that answers from 99% down to 70% of attempts. Up to 10% of
  errors the budget pays for nearly every retry. Past that it holds the load at 1.1x, and errors get through.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: {}
filter: { preset: ownership, retryBudget: { percent: 10 } }
load: { requests: 10000 }

variants:
  callee at 99%: { faults: [{ service: B, errors: 1% }], load: { requests: 2000 } }
  callee at 95%: { faults: [{ service: B, errors: 5% }], load: { requests: 2000 } }
  callee at 90%: { faults: [{ service: B, errors: 10% }] }
  callee at 80%: { faults: [{ service: B, errors: 20% }], load: { requests: 18000 } }
  callee at 70%: { faults: [{ service: B, errors: 30% }], load: { requests: 18000 } }
  70% with no budget: { faults: [{ service: B, errors: 30% }], filter: false, load: { requests: 2000 } }

# Within one point of Uber's 99.99%, 99.75%, 99%, 88% and 77%.
expect:
  - { variant: callee at 99%, served: { min: 98.99% } }
  - { variant: callee at 95%, served: { min: 98.75% } }
  - { variant: callee at 90%, served: { min: 98% } }
  - { variant: callee at 80%, served: { min: 87%, max: 89% }, load: { B: { max: 1.12 } } }
  - { variant: callee at 70%, served: { min: 76%, max: 78% }, load: { B: { max: 1.12 } } }
  - { variant: 70% with no budget, served: { min: 89%, max: 93% }, load: { B: { min: 1.27, max: 1.33 } } }
