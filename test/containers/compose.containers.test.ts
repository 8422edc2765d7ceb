import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/drill/envoy/find.ts";
import { importImage, startPodman } from "./podman.ts";

/** The machine's nginx, laid out like the official image and under its name. */
const NGINX_IMAGE = `
  mkdir -p root/etc/nginx/conf.d root/var/lib/nginx root/var/log/nginx root/run
  cp /etc/passwd /etc/group root/etc
  echo 'daemon off; events {} http { access_log /dev/stdout; include conf.d/*.conf; }' > root/etc/nginx/nginx.conf
  ${importImage("docker.io/library/nginx:1.28-alpine", findProgram("nginx")!, `--change 'CMD ["nginx"]'`)}`;

const COMPOSE = `${findProgram("docker-compose")} -f envoy/compose.yaml`;

/** The commands at the top of the file. */
const SESSION = `
  ip link set lo up
  podman system service --time 0 $DOCKER_HOST & service=$!
  trap '${COMPOSE} down --timeout 0 >&2; kill $service' EXIT
  until [ -S socket ]; do sleep 0.1; done
  ${COMPOSE} up -d --pull never >&2
  for _ in $(seq 120); do
    curl -si localhost:8080/warm-up | grep -q 'owner="d"' && break
    sleep 0.5
  done
  curl -si localhost:8080/counted
  ${COMPOSE} logs a-app d-app`;

test("the Compose file turns one request into two at d, and names d as the owner", async () => {
  const podman = await startPodman(false);
  onTestFinished(() => podman.stop());
  await podman.sh(NGINX_IMAGE);

  // The bridge and its firewall rules stay in a network of their own, which has no route out.
  const output = await podman.sh(`unshare --net sh -e <<'END'${SESSION}\nEND`);

  expect(output).toMatch(/^HTTP\/1.1 503/);
  expect(output).toMatch(/^buckstop-origin: .*owner="d"/m);
  expect(output.match(/^\w-app(?=.*GET \/counted)/gm)?.sort()).toEqual(["a-app", "d-app", "d-app"]);
});
