description: >
  After a healthy spell the database hangs. Four hops of apps each give up after 400 ms and try once more.
defaults: { appTimeout: 400ms, appRetries: { attempts: 2 } }
services:
  shop: { calls: [cart] }
  cart: { calls: [offers] }
  offers: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 100%, from: 650 requests }
load: { rate: 50, requests: 1250, warmup: 650 requests }
variants:
  plain retries: { filter: false, load: { requests: 655 } }
  buckstop: {}
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 16 } }
  - { variant: buckstop, load: { db: { max: 1.3 } } }
