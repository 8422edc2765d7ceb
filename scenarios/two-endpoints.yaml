# yaml-language-server: $schema=../schema/scenario.schema.json
name: One dependency, two endpoints
description: >
  The shop needs stock to check out, and does without it to browse. Stock is failing. The shop learns an edge
  for each endpoint, so failed checkouts are not retried from above, while its own errors in browsing still are.

defaults: { retries: 1, backoff: 1ms }
services:
  web:
    endpoints:
      checkout: { calls: [shop/checkout] }
      browse: { calls: [shop/browse] }
  shop:
    endpoints:
      checkout: { calls: [stock] }
      browse: { calls: [{ to: stock, optional: true }] }
  stock: {}
faults:
  - { service: stock, errors: 100% }
  - { service: shop/browse, errors: 10%, afterCalls: true }
filter: { preset: ownership }
load: { to: [web/checkout, web/browse], requests: 360, warmup: 60 requests }

expect:
  - { variant: without, load: { stock: { min: 3 } } }
  - variant: with
    load: { stock: { max: 2.2 } }
    served: { near: without, within: 0% }
    edges:
      - { service: shop/checkout, dependency: stock, class: fail-close }
      - { service: shop/browse, dependency: stock, class: fail-open }
