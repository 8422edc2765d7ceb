# yaml-language-server: $schema=../schema/scenario.schema.json
name: Retry budgets
description: >
  D fails every request. A 10% budget at each hop still compounds, to 1.1 x 1.1 x 1.1. With ownership only
  the last hop spends its budget. Envoy's own budget counts concurrent retries, so it barely slows a few
  clients whose requests fail fast.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: { calls: [E] }
  E: { calls: [F] }
  F: { calls: [G] }
  G: {}
faults:
  - { service: D, errors: 100% }
filter: { preset: ownership, retryBudget: { percent: 10 } }
load: { requests: 2000, clients: 4 }

variants:
  plain retries: { filter: false, load: { requests: 60 } }
  Envoy's budget: { filter: false, defaults: { envoyBudget: { percent: 10 } }, load: { requests: 600 } }
  budget alone: { filter: { ownership: false } }
  both: {}
  both, 64 clients: { load: { requests: 6000, clients: 64 } }

expect:
  - { served: 0% }
  - { variant: plain retries, load: { D: 8 } }
  - { variant: Envoy's budget, load: { D: { min: 6.5 } } }
  - { variant: budget alone, load: { D: { min: 1.30, max: 1.37 } } }
  - { variant: both, load: { B: 1, C: 1, D: { min: 1.09, max: 1.12 } } }
  - { variant: "both, 64 clients", load: { B: 1, C: 1, D: { min: 1.09, max: 1.12 } } }
