import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { startEnvoy } from "../../src/drill/envoy/process.ts";
import { Door, pipeTo } from "../../src/drill/net/door.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { MODULE_IN_CONTAINER, PORTS, SERVICES } from "./compose-files.ts";
import { startNginx } from "./nginx.ts";

function composeServices() {
  const args = ["-f", packagePath("envoy/compose.yaml"), "config", "--format", "json"];
  return JSON.parse(execFileSync("docker-compose", args, { encoding: "utf8" })).services;
}

test("docker-compose accepts the file, which mounts files that exist and publishes only on loopback", () => {
  const services = Object.values<any>(composeServices());
  const sources = services.flatMap(({ volumes }) => volumes.map(({ source }: any) => source));
  expect(sources).toContain(modulePath());
  expect(sources.filter((source) => !existsSync(source))).toEqual([]);
  expect(services.flatMap(({ ports = [] }) => ports)).toMatchObject([
    { host_ip: "127.0.0.1", target: PORTS.inbound },
  ]);
});

/** One pod of the Compose file, as local processes on free ports of loopback. `next` is the port of its callee. */
async function startPod(name: string, appConfig: string, next: number) {
  // nginx and its sidecar each need the other's port, so the sidecar reaches nginx through a relay.
  const front = new Door(createServer((socket: Socket) => pipeTo(nginx.port).emit("connection", socket)));
  const moved = { [PORTS.app]: await front.openPort(), [PORTS.inbound]: next };
  const envoy = await startEnvoy((folder) =>
    parse(readFileSync(packagePath(`envoy/compose/${name}.yaml`), "utf8"), (key, value: any) => {
      if (key === "listeners") for (const { address } of value) address.socket_address.port_value = 0;
      if (key === "endpoint")
        value.address.socket_address.port_value = moved[value.address.socket_address.port_value];
      if (key === "socket_address") value.address = "127.0.0.1";
      return value === MODULE_IN_CONTAINER
        ? modulePath()
        : value === "/dev/stdout"
          ? join(folder, "log")
          : value;
    }),
  );
  const callee = SERVICES[SERVICES.indexOf(name) + 1];
  const nginx = await startNginx((port) =>
    readFileSync(appConfig, "utf8")
      .replace(`:${PORTS.app};`, `:${port};`)
      .replace(`:${PORTS.outbound};`, () => `:${envoy.port(`outbound-${callee}`)};`),
  );
  onTestFinished(async () => void (await Promise.all([front.shut(), envoy.stop(), nginx.stop()])));
  return { port: envoy.port("inbound"), nginx };
}

test("outside containers, its configs turn one request into two at d, and name d as the owner", async () => {
  const services = composeServices();
  const pods = [];
  for (const name of SERVICES.toReversed()) {
    pods.unshift(await startPod(name, services[`${name}-app`].volumes[0].source, pods[0]?.port));
  }

  const response = await fetch(`http://127.0.0.1:${pods[0].port}/`);
  expect(response.status).toBe(503);
  expect(response.headers.get("buckstop-origin")).toContain('owner="d"');
  await expect.poll(() => pods.map(({ nginx }) => nginx.requestsSeen())).toEqual([1, 1, 1, 2]);
});
