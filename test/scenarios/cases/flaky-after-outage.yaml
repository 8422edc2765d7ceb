description: >
  One second after an outage under retries in app code, the database begins to fail 40% of attempts at random.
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
  - { service: db, errors: 100%, until: 10s }
  - &flaky { service: db, errors: 40%, from: 11s }
load: { rate: 10, duration: 31s, warmup: 11s, timeout: 10m }
variants:
  plain retries: { filter: false, faults: [*flaky] }
  GET: {}
  POST:
    services: { shop: &post { endpoints: { main: { method: POST } } }, cart: *post, stock: *post, db: *post }
  gRPC: { defaults: { protocol: grpc } }
  nothing forwarded: { defaults: { forwards: none } }
  changing header: { defaults: { appRetries: { attempts: 3, changingHeader: true } } }
  pauses of 8 s: { defaults: { appRetries: { attempts: 3, backoff: 8s } } }
  after a hang:
    defaults: { appTimeout: 400ms, appRetries: { attempts: 3, backoff: 0ms } }
    faults: [{ service: db, hangs: 100%, until: 10s }, *flaky]
    load: { rate: 50 }
expect:
  - { served: { min: 97% } }
