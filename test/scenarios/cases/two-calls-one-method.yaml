description: >
  Each request makes two different gRPC calls to one method at once, and each attempt meets a conflict one time in five.
  No call may be given the error of the other.
defaults: { protocol: grpc }
services:
  orders: { calls: [{ parallel: [store, store] }], appRetries: { attempts: 3, backoff: 10ms, counter: true } }
  store: { calls: [shard] }
  shard: {}
faults:
  - { service: shard, errors: 20%, status: 409 }
load: { rate: 20, requests: 300 }
variants:
  plain retries: { filter: false }
  buckstop: {}
expect:
  - { variant: plain retries, served: { min: 96% } }
  - { variant: buckstop, served: { atLeast: plain retries, within: 0% } }
