import { mkdtempSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram } from "../../src/drill/envoy/find.ts";
import { readIfThere } from "../../src/drill/envoy/process.ts";
import { spawnTethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { Door } from "../../src/drill/net/door.ts";

/** Starts nginx with one `server` block, made for a free port. */
export async function startNginx(serverOn: (port: number) => string) {
  // nginx cannot listen on port 0.
  const probe = new Door(createServer());
  const port = await probe.openPort();
  probe.shut();

  const folder = mkdtempSync(join(tmpdir(), "buckstop-nginx-"));
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log access.log; ${temporary.join(" ")} ${serverOn(port)} }`,
  );
  const program = findProgram("nginx") ?? "/usr/sbin/nginx";
  const process = spawnTethered([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder, "TERM");
  await waitFor("nginx", () => {
    if (!process.running) throw new Error(`nginx did not start: ${process.log()}`);
    return readIfThere(join(folder, "nginx.pid")) !== "";
  });
  const requestsSeen = () => readIfThere(join(folder, "access.log")).split("\n").length - 1;
  return { port, requestsSeen, stop: process.stop };
}
