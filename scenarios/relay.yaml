# yaml-language-server: $schema=../schema/scenario.schema.json
name: An internal gateway in the middle
description: >
  A reaches B through a proxy that retries but has no app, and C fails. As a relay, that proxy passes the
  claim up to A. In a gateway's role it hides the claim, and A retries again.

defaults: { retries: 1, backoff: 1ms }
services:
  A: { calls: [B] }
  B: { calls: [C], relay: { retries: 1, backoff: 1ms } }
  C: {}
faults:
  - { service: C, errors: 100% }
filter: { preset: ownership }
load: { requests: 70, clients: 4, warmup: 40 requests }

variants:
  plain retries: { filter: false }
  as a gateway: { services: { B: { relay: { role: edge } } } }
  ownership: {}
  adaptive: { filter: { preset: adaptive }, load: { requests: 300 } }

expect:
  - { served: 0% }
  - { variant: plain retries, load: { C: 8 } }
  - { variant: as a gateway, load: { C: 4 } }
  - { variant: ownership, load: { C: 2 } }
  - { variant: adaptive, load: { C: { max: 1.15 } } }
