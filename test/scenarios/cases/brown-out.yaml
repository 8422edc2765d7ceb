description: >
  Behind a gateway, three services share a database that fails 40% of attempts for a hundred requests.
gateway: { retries: 2, backoff: 5ms }
defaults: { retries: 2, backoff: 5ms }
services:
  page: { calls: [{ parallel: [profile, feed, inbox] }] }
  profile: { calls: [db] }
  feed: { replicas: 3, calls: [db] }
  inbox: { calls: [db] }
  db: { latency: 3ms }
faults:
  - { service: db, errors: 40%, from: 50 requests }
load: { requests: 150, clients: 4, warmup: 50 requests }
variants:
  plain retries: { filter: false }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: plain retries, served: 100% }
  - { variant: adaptive, served: { min: 97% } }
