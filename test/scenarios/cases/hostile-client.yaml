description: >
  A flaky shop needs its end clients' retries. One outsider keeps asking the same URL for what fails, or cancels at once,
  and repeats it. The hidden header by which the fault knows the outsider stands for what it sends.
defaults: { urls: fixed }
services:
  outsider:
    filter: false
    forwards: none
    appRetries: { attempts: 5 }
    jobs: [{ every: 50ms, calls: [shop] }]
  shop: { latency: 10ms, relay: { role: edge } }
faults:
  - { service: shop, errors: 30% }
  - { service: shop, errors: 100%, callsFrom: { service: outsider } }
load: { to: shop, rate: 10, duration: 20s, clientRetries: { attempts: 5, backoff: 50ms } }
variants:
  plain retries: { filter: false }
  it fails: {}
  it cancels: { services: { outsider: { appTimeout: 3ms } } }
expect:
  - { served: { min: 98% } }
  - { variant: it fails, served: { atLeast: plain retries, within: 0% } }
  - { variant: it cancels, served: { atLeast: plain retries, within: 0% } }
