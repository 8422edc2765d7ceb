description: >
  The database hangs. Three hops of apps give up on a try after 400 ms, and make the next of three at once.
defaults:
  # Istio's default policy
  retries: 2
  retryOn: [connect-failure, refused-stream, unavailable, cancelled, retriable-status-codes]
  timeout: false
  appRetries: { attempts: 3 }
  appTimeout: 400ms
services:
  shop: { endpoints: { main: { calls: [cart] } } }
  cart: { endpoints: { main: { calls: [stock] } } }
  stock: { endpoints: { main: { calls: [db] } } }
  db: { endpoints: { main: {} } }
faults:
  - { service: db, hangs: 100% }
load: { rate: 50, duration: 12s }
variants:
  plain retries: { filter: false, load: { requests: 3 } }
  "new sidecars": {}
  "POST":
    services: { shop: &post { endpoints: { main: { method: POST } } }, cart: *post, stock: *post, db: *post }
  "gRPC": { defaults: { protocol: grpc } }
  "nothing forwarded": { defaults: { forwards: none } }
  "from rest":
    faults: [{ service: db, hangs: 100%, from: 13s }]
    load: { duration: 25s, warmup: 13s }
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 27 } }
  - { variant: from rest, metrics: { buckstop_requests_at_rest_total: { min: 1 } } }
  - { variant: "new sidecars", load: { db: { max: 1.3 } } }
  - { variant: "POST", load: { db: { max: 1.3 } } }
  - { variant: "gRPC", load: { db: { max: 1.3 } } }
  - { variant: "nothing forwarded", load: { db: { max: 1.3 } } }
  - { variant: "from rest", load: { db: { max: 1.3 } } }
