description: >
  A known cost. The database fails for half a second at a time, which stacked retries outlast and limited ones do not.
defaults: { retries: 2 }
services:
  shop: { calls: [cart] }
  cart: { calls: [stock] }
  stock: { calls: [db] }
  db: {}
faults:
  - { service: db, errors: 100%, from: 2s, until: 2.5s }
  - { service: db, errors: 100%, from: 5s, until: 5.5s }
  - { service: db, errors: 100%, from: 8s, until: 8.5s }
load: { rate: 30, duration: 10s }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 97% } }
  - { variant: buckstop, served: { min: 85% } }
