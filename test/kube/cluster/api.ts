/** The little of a Kubernetes client that the node needs. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { API_ORIGIN, CERTIFICATE } from "./layout.ts";

export const ADMIN_TOKEN = randomUUID();

function ask(method: string, path: string, body?: object) {
  const headers = {
    authorization: `Bearer ${ADMIN_TOKEN}`,
    "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
  };
  return new Promise<IncomingMessage>((resolve, reject) =>
    request(API_ORIGIN + path, { method, headers, ca: readFileSync(CERTIFICATE) }, resolve)
      .on("error", reject)
      .end(body && JSON.stringify(body)),
  );
}

/** Resolves to undefined if there is no such object. */
export async function call(method: string, path: string, body?: object): Promise<any> {
  const response = await ask(method, path, body);
  const answer = await text(response);
  if (response.statusCode === 404) return undefined;
  if (response.statusCode! >= 300) throw new Error(`${method} ${path}: ${answer}`);
  return JSON.parse(answer);
}

export const isReady = () =>
  ask("GET", "/readyz").then(
    (response) => response.resume().statusCode === 200,
    () => false,
  );

/** Tells of every object of a kind, and then of each change, for as long as the cluster runs. */
export async function follow(kind: string, onChange: (object: any, deleted: boolean) => void) {
  // Version 0 reads the API server's cache. Any other start needs a newer etcd than conda-forge has.
  const events = await ask("GET", `/api/v1/${kind}?watch=true&resourceVersion=0&timeoutSeconds=86400`);
  for await (const line of createInterface(events)) {
    const { type, object } = JSON.parse(line);
    if (type === "ERROR") throw new Error(`Watching ${kind}: ${object.message}`);
    onChange(object, type === "DELETED");
  }
  throw new Error(`The API server ended the watch of ${kind}.`);
}
