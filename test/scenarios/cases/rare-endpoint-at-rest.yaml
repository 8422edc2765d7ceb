description: >
  One request in 500 needs an archive that dies while the sidecars rest. A load of 0.004 is 2x of its share.
defaults: { retries: 1 }
services:
  web: { endpoints: { read: { calls: [api/read] }, restore: { calls: [api/restore] } } }
  api: { endpoints: { read: { calls: [data/read] }, restore: { calls: [data/restore] } } }
  data: { endpoints: { read: {}, restore: { calls: [archive] } } }
  archive: {}
faults:
  - { service: archive, errors: 100%, from: 2500 requests }
load: { to: { web/read: 499, web/restore: 1 }, rate: 200, requests: 6000 }
phases:
  first: { from: 2500 requests, until: 3000 requests }
  later: { from: 3000 requests }
variants:
  adaptive: { filter: { preset: adaptive } }
expect:
  - { variant: adaptive, metrics: { buckstop_requests_at_rest_total: { min: 1000 } } }
  - { variant: adaptive, metrics: { buckstop_wakes_total: { min: 2 } } }
  - { phase: later, load: { archive: { max: 0.004 } } }
