/**
 * The app of every pod. It passes each request on to $NEXT, with its trace context, and fails if that call fails.
 * The last of the chain serves requests for Work, and fails those for Fail and Retry. Only for Retry does an app
 * repeat its call, with axios-retry.
 *
 * Port 9000 is outside the mesh. Through it a test has the app send requests, and asks how many it has received.
 */
import { randomBytes } from "node:crypto";
import { Agent, createServer, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import grpc from "@grpc/grpc-js";
import type { AxiosInstance } from "axios";

type Headers = Record<string, unknown>;
type Protocol = "http" | "grpc";

const CARRIED = ["baggage", "traceparent", "x-request-id", "x-probe"];
const METHODS = ["Work", "Fail", "Retry"];
const AT_ONCE = 5;
const LONGEST_LOAD_MS = 15 * 60_000;
const same = (bytes: Buffer) => bytes;
const paths = {
  http: (method: string) => `/${method.toLowerCase()}`,
  grpc: (method: string) => `/shop.Orders/${method}`,
};

const agent = new Agent({ keepAlive: true });
const channels = new Map<string, grpc.Client>();

/** Each resolves to "ok", or to what went wrong. Neither retries. */
const callers = {
  http: (host: string, method: string, headers: any) =>
    new Promise<string>((resolve) =>
      get({ host, port: 8080, path: paths.http(method), headers, agent }, (response) =>
        resolve(response.resume().statusCode === 200 ? "ok" : `HTTP ${response.statusCode}`),
      ).on("error", ({ message }) => resolve(message)),
    ),
  grpc: (host: string, method: string, headers: any) =>
    new Promise<string>((resolve) => {
      if (!channels.has(host)) {
        const options = {
          "grpc.service_config_disable_resolution": 1,
          "grpc.max_reconnect_backoff_ms": 1000,
        };
        channels.set(host, new grpc.Client(`${host}:9090`, grpc.credentials.createInsecure(), options));
      }
      const metadata = grpc.Metadata.fromHttp2Headers(headers);
      channels
        .get(host)!
        .makeUnaryRequest(paths.grpc(method), same, same, Buffer.alloc(0), metadata, (error) =>
          resolve(error?.message ?? "ok"),
        );
    }),
};

/** Loaded when first needed, so that pods start sooner. */
let retrying: Promise<AxiosInstance> | undefined;

async function loadAxios() {
  const [{ default: axios }, { default: axiosRetry }] = await Promise.all([
    import("axios"),
    import("axios-retry"),
  ]);
  axiosRetry(axios);
  return axios;
}

async function callWithRetries(host: string, headers: any) {
  const axios = await (retrying ??= loadAxios());
  return axios.get(`http://${host}:8080${paths.http("Retry")}`, { headers, httpAgent: agent }).then(
    () => "ok",
    ({ message }) => message as string,
  );
}

/** By the header x-probe. */
const received = new Map<unknown, number>();
/** While there is a list, probes wait in it. */
let held: (() => void)[] | undefined;

async function handle(protocol: Protocol, method: string, headers: Headers) {
  const probe = headers["x-probe"];
  received.set(probe, (received.get(probe) ?? 0) + 1);
  if (held && probe !== "none") await new Promise<void>((resume) => held!.push(resume));
  if (!process.env.NEXT) return method === "Work" ? "ok" : "broken";
  const carried = Object.fromEntries(
    CARRIED.filter((name) => name in headers).map((name) => [name, headers[name]]),
  );
  if (method === "Retry") return callWithRetries(process.env.NEXT, carried);
  return callers[protocol](process.env.NEXT, method, carried);
}

const httpServer = createServer({ keepAliveTimeout: 0 }, async ({ url, headers }, response) => {
  const method = METHODS.find((method) => url === paths.http(method)) ?? "Work";
  const outcome = await handle("http", method, headers);
  if (outcome !== "ok" && method === "Work") console.error(new Date(), outcome);
  response.writeHead(outcome === "ok" ? 200 : 500).end();
}).listen(8080);

const grpcServer = new grpc.Server();
for (const method of METHODS) {
  const serve: grpc.handleUnaryCall<Buffer, Buffer> = async ({ metadata, request }, answer) => {
    const details = await handle("grpc", method, metadata.getMap());
    answer(details === "ok" ? null : { code: grpc.status.UNAVAILABLE, details }, request);
  };
  grpcServer.register(paths.grpc(method), serve, same, same, "unary");
}
await new Promise((resolve) =>
  grpcServer.bindAsync("0.0.0.0:9090", grpc.ServerCredentials.createInsecure(), resolve),
);

/** The start of a call tree. Counts its outcome. */
async function originate(tally: Record<string, number>, { host, protocol, method, probe = "none" }: any) {
  const traceparent = `00-${randomBytes(16).toString("hex")}-${randomBytes(8).toString("hex")}-00`;
  // Each is another user's. A gateway would take one user's requests to a failing URL for retries, and refuse some.
  const headers = { traceparent, "x-probe": probe, cookie: `user=${randomBytes(8).toString("hex")}` };
  const outcome = await callers[protocol as Protocol](host, method, headers);
  tally[outcome] = (tally[outcome] ?? 0) + 1;
}

const newLoad = () => ({
  until: Date.now() + LONGEST_LOAD_MS,
  outcomes: {} as Record<string, object>,
  clients: [] as Promise<void>[],
});
let load = newLoad();

const controls: Record<string, (query: any) => unknown> = {
  "/ready": () => true,
  "/received": ({ probe }) => received.get(probe) ?? 0,
  "/hold": () => (held ??= []).length,
  "/release"() {
    for (const resume of held ?? []) resume();
    held = undefined;
    return true;
  },
  async "/send"(query) {
    const tally = {};
    for (let sent = 0; sent < Number(query.count); sent += AT_ONCE)
      await Promise.all(Array.from({ length: AT_ONCE }, () => originate(tally, query)));
    return tally;
  },
  "/load/start"({ host, pauseMs, protocols }) {
    const mine = (load = newLoad());
    for (const protocol of protocols.split(",")) {
      const tally = (mine.outcomes[protocol] = {});
      const client = async () => {
        for (; Date.now() < mine.until; await sleep(Number(pauseMs)))
          await originate(tally, { host, protocol, method: "Work" });
      };
      mine.clients.push(client(), client());
    }
    return true;
  },
  "/load": () => load.outcomes,
  async "/load/stop"() {
    load.until = 0;
    await Promise.all(load.clients);
    return load.outcomes;
  },
};

createServer(async ({ url }, response) => {
  const { pathname, searchParams } = new URL(url!, "http://app");
  response.end(JSON.stringify(await controls[pathname]!(Object.fromEntries(searchParams))) + "\n");
}).listen(9000);

process.on("SIGTERM", async () => {
  await Promise.all([
    new Promise((done) => httpServer.close(done)),
    new Promise((done) => grpcServer.tryShutdown(done)),
  ]);
  process.exit();
});
