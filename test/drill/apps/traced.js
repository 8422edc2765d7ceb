/**
 * Apps that copy no header themselves and leave it all to the OpenTelemetry SDK. They have a process of their own,
 * because the SDK patches `http` for everyone in it. Each message from the parent starts one.
 */
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { NodeSDK, tracing } = require("@opentelemetry/sdk-node");
const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");

// Nothing is exported or looked up.
Object.assign(process.env, { OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none" });
new NodeSDK({
  autoDetectResources: false,
  spanProcessors: [new tracing.NoopSpanProcessor()],
  instrumentations: [new HttpInstrumentation()],
}).start();
const http = require("node:http");

process.on("disconnect", () => process.exit());
process.on("message", ({ name, url }) => {
  const server = http.createServer((_request, response) => {
    const answer = (status) => response.writeHead(status).end();
    http
      .get(url, (reply) => answer(reply.resume().statusCode === 200 ? 200 : 503))
      .on("error", () => answer(503));
  });
  server.listen(0, "127.0.0.1", () => process.send({ name, port: server.address().port }));
});
