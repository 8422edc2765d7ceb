# yaml-language-server: $schema=../schema/scenario.schema.json
name: Istio's default retries, over gRPC
description: >
  With no retry policy written, Istio retries UNAVAILABLE twice at every hop. D answers it to every request.

defaults:
  protocol: grpc
  retries: 2
  backoff: 1ms
  retryOn: [connect-failure, refused-stream, unavailable, cancelled, retriable-status-codes]
  inboundRetries: { retries: 2, retryOn: [reset-before-request] }
services:
  A: { calls: [B] }
  B: { calls: [C] }
  C: { calls: [D] }
  D: {}
faults:
  - { service: D, errors: 100% }
load: { requests: 56, clients: 2, warmup: 40 requests }

variants:
  plain retries: { filter: false, load: { requests: 16, warmup: 0 requests } }
  ownership: { filter: { preset: ownership } }
  adaptive: { filter: { preset: adaptive }, load: { requests: 340 } }

expect:
  - { served: 0% }
  - { variant: plain retries, load: { D: 27 } }
  - { variant: ownership, load: { D: 3 } }
  - { variant: adaptive, load: { D: { max: 1.15 } } }
