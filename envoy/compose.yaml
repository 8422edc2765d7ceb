# Four services in a row, each an nginx behind a sidecar in the official Envoy image. Every hop retries once,
# and d fails. The preset is `ownership`. From the package's root, after `npm run build`:
#
#   docker compose -f envoy/compose.yaml up -d
#   curl -i localhost:8080                           # 503, and buckstop-origin names d as the owner
#   docker compose -f envoy/compose.yaml logs d-app  # two requests; plain retries would make eight
#   docker compose -f envoy/compose.yaml down
#
# Tests run this file on rootful Podman, with Envoy and Debian's nginx in place of the official images.
name: buckstop

x-sidecar: &sidecar
  image: ${BUCKSTOP_ENVOY_IMAGE:-envoyproxy/envoy:v1.40.2}
  volumes:
    - ../dist/buckstop.wasm:/etc/envoy/buckstop.wasm:ro
    - ./compose:/etc/envoy/sidecars:ro

# An app shares the network of its sidecar, as in a pod.
x-app: &app
  image: nginx:1.28-alpine
  volumes:
    - ./compose/calls-next.conf:/etc/nginx/conf.d/default.conf:ro

services:
  a:
    <<: *sidecar
    command: [envoy, -c, /etc/envoy/sidecars/a.yaml]
    ports: ["127.0.0.1:8080:15006"]
    depends_on: [b]
  a-app:
    <<: *app
    network_mode: service:a

  b:
    <<: *sidecar
    command: [envoy, -c, /etc/envoy/sidecars/b.yaml]
    depends_on: [c]
  b-app:
    <<: *app
    network_mode: service:b

  c:
    <<: *sidecar
    command: [envoy, -c, /etc/envoy/sidecars/c.yaml]
    depends_on: [d]
  c-app:
    <<: *app
    network_mode: service:c

  d:
    <<: *sidecar
    command: [envoy, -c, /etc/envoy/sidecars/d.yaml]
  d-app:
    <<: *app
    network_mode: service:d
    volumes:
      - ./compose/fails.conf:/etc/nginx/conf.d/default.conf:ro
