import { readFileSync } from "node:fs";
import { join } from "node:path";
import { serve } from "../support/http.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";

/** Serves what `buckstop image` writes, as the part of a registry that a pull needs. */
export async function serveImage() {
  const folder = scratchFolder();
  const { stdout } = await buckstop(["image", folder]);
  const [manifest] = JSON.parse(readFileSync(join(folder, "index.json"), "utf8")).manifests;
  const tag = manifest.annotations["org.opencontainers.image.ref.name"];
  const pulled = new Set<string>();

  const port = await serve(({ url = "" }, response) => {
    const [, kind, reference] = /^\/v2\/buckstop\/(manifests|blobs)\/([\w.:]+)$/.exec(url) ?? [];
    if (!kind) return void response.writeHead(url === "/v2/" ? 200 : 404).end();
    const digest = reference === tag ? manifest.digest : reference;
    pulled.add(kind);
    response.setHeader(
      "content-type",
      kind === "manifests" ? manifest.mediaType : "application/octet-stream",
    );
    response.end(readFileSync(join(folder, "blobs", ...digest.split(":"))));
  });
  return { image: `127.0.0.1:${port}/buckstop:${tag}`, digest: stdout.trim(), pulled };
}
