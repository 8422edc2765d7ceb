description: >
  Four hops of apps forward only the trace id, and try three times with a second between.
defaults: { forwards: [trace], appRetries: { attempts: 3, backoff: 1s }, timeout: false }
services:
  shop: { calls: [cart] }
  cart: { calls: [offers] }
  offers: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, from: 40 requests }
load: { rate: 20, requests: 600, warmup: 200 requests, timeout: 5m }
variants:
  plain retries: { filter: false, load: { requests: 43, warmup: 40 requests } }
  buckstop: {}
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 81 } }
  - { variant: buckstop, load: { db: { max: 1.25 } } }
