description: >
  The database answers half of its attempts. Every hop has the same timeout, and the apps forward only the trace id.
defaults: { retries: 1, perTryTimeout: 500ms, forwards: [trace] }
services:
  shop: { calls: [cart] }
  cart: { calls: [offers] }
  offers: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, hangs: 50% }
load: { requests: 500, clients: 6 }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, load: { db: { min: 4.5 } } }
  - { variant: buckstop, load: { db: { max: 3.8 } } }
