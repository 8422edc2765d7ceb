description: >
  One request in ten is for a report that always times out, among others that succeed. A load of 0.13 is 1.3x of its share.
defaults: { retries: 2, perTryTimeout: 1s }
services:
  shop: { endpoints: { report: { calls: [orders/report] }, list: { calls: [orders/list] } } }
  orders:
    endpoints:
      report: { calls: [{ to: warehouse, retries: 0, perTryTimeout: false }] }
      list: { latency: 20ms }
  warehouse: {}
faults:
  - { service: warehouse, delay: 5s, from: 5s }
load: { to: { shop/report: 1, shop/list: 9 }, rate: 60, duration: 40s, warmup: 20s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { served: 90% }
  - { variant: plain retries, load: { warehouse: 0.3 } }
  - { variant: buckstop, load: { warehouse: { max: 0.13 } } }
