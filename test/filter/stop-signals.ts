/** Other systems' ways to say "do not retry". */
export const STOP_SIGNALS = [
  ["grpc-retry-pushback-ms", "-1"],
  ["x-should-retry", "false"],
  ["qos-retry-hint", "do-not-retry"],
  ["finagle-http-nonretryable-nack", "true"],
  ["x-envoy-ratelimited", "true"],
] as const;
