# yaml-language-server: $schema=../schema/scenario.schema.json
name: Twenty-five hops
description: >
  The last of 26 services fails. With plain retries one request would reach it 2^25 times, which is over 33
  million, so there is no variant without buckstop.

defaults: { retries: 1, backoff: 1ms }
services:
  s0: { calls: [s1] }
  s1: { calls: [s2] }
  s2: { calls: [s3] }
  s3: { calls: [s4] }
  s4: { calls: [s5] }
  s5: { calls: [s6] }
  s6: { calls: [s7] }
  s7: { calls: [s8] }
  s8: { calls: [s9] }
  s9: { calls: [s10] }
  s10: { calls: [s11] }
  s11: { calls: [s12] }
  s12: { calls: [s13] }
  s13: { calls: [s14] }
  s14: { calls: [s15] }
  s15: { calls: [s16] }
  s16: { calls: [s17] }
  s17: { calls: [s18] }
  s18: { calls: [s19] }
  s19: { calls: [s20] }
  s20: { calls: [s21] }
  s21: { calls: [s22] }
  s22: { calls: [s23] }
  s23: { calls: [s24] }
  s24: { calls: [s25] }
  s25: {}
faults:
  - { service: s25, errors: 100% }
filter: { preset: ownership }
load: { requests: 24, clients: 8 }

variants:
  with: {}

expect:
  - served: 0%
    load: { s1: 1, s12: 1, s24: 1, s25: 2 }
