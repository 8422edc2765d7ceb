/** Sends a chain its requests. It has no sidecar, and never retries or gives up. */
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:http2";
import { text } from "node:stream/consumers";
import { EMPTY_MESSAGE } from "./leaf.ts";

export interface Answer {
  isServed: boolean;
  /** What the first app's library gave it. */
  error: string;
}

export type Method = "GET" | "POST";

export async function askOverHttp(port: number, method: Method, key: number): Promise<Answer> {
  const call = request({ host: "127.0.0.1", port, method, path: `/items/${key}`, agent: false });
  const [response] = await once(call.end(method === "POST" ? `item ${key}` : undefined), "response");
  return { isServed: response.statusCode === 200, error: (await text(response)).trim() };
}

export async function askOverGrpc(port: number): Promise<Answer> {
  const session = connect(`http://127.0.0.1:${port}`);
  const headers = { ":method": "POST", ":path": "/shop.Stock/Get", "content-type": "application/grpc" };
  const stream = session.request({ ...headers, te: "trailers" });
  const metadata: Record<string, string> = {};
  for (const event of ["response", "trailers"]) stream.on(event, (more) => Object.assign(metadata, more));
  await text(stream.end(EMPTY_MESSAGE));
  session.close();
  return { isServed: metadata["grpc-status"] === "0", error: metadata["grpc-message"] ?? "" };
}
