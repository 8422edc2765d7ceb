description: >
  End clients try five times at a gateway, while the database behind it is down.
gateway: true
services:
  shop: { endpoints: { main: { calls: [db] } } }
  db: {}
faults:
  - { service: db, errors: 100% }
load:
  {
    rate: 10,
    duration: 25s,
    warmup: 10s,
    clientRetries: { attempts: 5, backoff: 100ms, multiplier: 2, jitter: 50% },
  }
variants:
  plain retries: { filter: false, load: { requests: 3, warmup: 0s } }
  GET: {}
  one URL: { defaults: { urls: fixed } }
  POST: { services: { shop: { endpoints: { main: { method: POST } } } } }
  timeouts: { faults: [{ service: db, hangs: 100% }], load: { timeout: 500ms } }
  # Each call is the first of its client, so none may be refused.
  no retries: { defaults: { urls: fixed }, load: { clientRetries: false } }
expect:
  - { served: 0% }
  - { variant: plain retries, load: { db: 5 } }
  - { variant: no retries, load: { db: 1 } }
  - { variant: "GET", load: { db: { min: 1, max: 1.3 } } }
  - { variant: "one URL", load: { db: { min: 1, max: 1.3 } } }
  - { variant: "POST", load: { db: { min: 1, max: 1.3 } } }
  - { variant: "timeouts", load: { db: { min: 1, max: 1.3 } } }
