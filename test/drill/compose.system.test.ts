import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { modulePath, packagePath } from "../../src/package.ts";
import { PORTS } from "./compose-files.ts";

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
