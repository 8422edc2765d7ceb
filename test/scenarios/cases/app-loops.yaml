description: >
  Three hops of apps try each call three times. They number no try and heed no stop signal, and the database is down.
defaults:
  # Istio's default policy
  retries: 2
  retryOn: [connect-failure, refused-stream, unavailable, cancelled, retriable-status-codes]
  timeout: false
  appRetries: { attempts: 3, backoff: 100ms }
services:
  shop: { endpoints: { main: { calls: [cart] } } }
  cart: { endpoints: { main: { calls: [stock] } } }
  stock: { endpoints: { main: { calls: [db] } } }
  db: { endpoints: { main: {} } }
faults:
  - { service: db, errors: 100% }
load: { rate: 10, duration: 25s, warmup: 10s, timeout: 10m }
variants:
  plain retries: { filter: false, load: { requests: 3, warmup: 0s } }
  "plain retries, gRPC": { filter: false, defaults: { protocol: grpc }, load: { requests: 1, warmup: 0s } }
  "GET": {}
  "GET, baggage": { defaults: { forwards: [baggage] } }
  "GET, trace id, one URL": { defaults: { forwards: [trace], urls: fixed } }
  "GET, request id, one URL": { defaults: { forwards: [request-id], urls: fixed } }
  "GET, nothing forwarded": { defaults: { forwards: none } }
  "POST":
    services:
      &writes { shop: &post { endpoints: { main: { method: POST } } }, cart: *post, stock: *post, db: *post }
  "POST, request id, one URL": { services: *writes, defaults: { forwards: [request-id], urls: fixed } }
  "POST, nothing forwarded": { services: *writes, defaults: { forwards: none } }
  "gRPC": { defaults: { protocol: grpc } }
  "gRPC, request id": { defaults: { protocol: grpc, forwards: [request-id] } }
  "no pause": { defaults: { appRetries: { backoff: 0ms, attempts: 3 } } }
  "exponential back-off":
    { defaults: { appRetries: { attempts: 3, backoff: 1s, multiplier: 2, jitter: 100% } } }
  "pauses of 8 s":
    { defaults: { appRetries: { attempts: 3, backoff: 8s } }, load: { duration: 80s, warmup: 30s } }
  changing header: { defaults: { appRetries: { attempts: 3, changingHeader: true } } }
  observe: { filter: { mode: observe }, load: { requests: 30, warmup: 0s } }
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 27 } }
  - { variant: "plain retries, gRPC", load: { db: 729 } }
  - { variant: observe, load: { db: 27 } }
  - { variant: "GET", load: { db: { max: 1.25 } } }
  - { variant: "GET, baggage", load: { db: { max: 1.25 } } }
  - { variant: "GET, trace id, one URL", load: { db: { max: 1.25 } } }
  - { variant: "GET, request id, one URL", load: { db: { max: 1.25 } } }
  - { variant: "GET, nothing forwarded", load: { db: { max: 1.25 } } }
  - { variant: "POST", load: { db: { max: 1.25 } } }
  - { variant: "POST, request id, one URL", load: { db: { max: 1.25 } } }
  - { variant: "POST, nothing forwarded", load: { db: { max: 1.25 } } }
  - { variant: "gRPC", load: { db: { max: 1.25 } } }
  - { variant: "gRPC, request id", load: { db: { max: 1.25 } } }
  - { variant: "no pause", load: { db: { max: 1.25 } } }
  - { variant: "exponential back-off", load: { db: { max: 1.25 } } }
  - { variant: "pauses of 8 s", load: { db: { max: 1.25 } } }
  - { variant: "changing header", load: { db: { max: 1.5 } } }
