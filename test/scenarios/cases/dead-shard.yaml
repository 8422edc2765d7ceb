description: >
  One request in 200 needs a dead shard, and no path tells which. A load of 0.0125 is 2.5x of its share.
defaults: { retries: 1 }
services:
  shop: { calls: [cart] }
  cart: { calls: [offers] }
  offers: { calls: [stock] }
  stock: { calls: [{ to: shard, share: 0.5% }] }
  shard: {}
faults:
  - { service: shard, errors: 100% }
load: { rate: 200, duration: 60s, warmup: 20s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, load: { shard: { min: 0.05 } } }
  - { variant: buckstop, load: { shard: { max: 0.0125 } }, served: { near: plain retries, within: 0% } }
