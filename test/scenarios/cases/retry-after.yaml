description: >
  Eighty jobs start at once against a service that takes five at a time, and tells the others when to come back.
services:
  jobs: { calls: [api], appRetries: { attempts: 40, backoff: 200ms, jitter: 100%, obeysRetryAfter: true } }
  api: { latency: 100ms, workers: 5, queue: 0, refusal: { status: 429, retryAfter: 1s } }
load: { requests: 80, clients: 80, timeout: 2m }
variants:
  plain retries: { filter: false }
  "429": {}
  "503": { services: { api: { refusal: { status: 503 } } } }
  a long wait:
    {
      services: { api: { refusal: { retryAfter: 10s } } },
      load: { timeout: 10m },
      defaults: { timeout: false },
    }
expect:
  - { served: 100% }
