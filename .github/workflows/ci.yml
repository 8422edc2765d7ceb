name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26.x" # Envoy Gateway needs 1.26.7 or later
          check-latest: true
          cache-dependency-path: test/istio/pilot/go.sum
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  docker:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci && npm run build
      - run: node dist/cli/main.js demo --runner docker
      - run: npx vitest run --project envoy test/drill/mesh.envoy.test.ts test/drill/clients.envoy.test.ts
        env:
          BUCKSTOP_RUNNER: docker
      - name: The Compose chain names its owner
        run: |
          docker compose -f envoy/compose.yaml up -d
          for _ in $(seq 30); do
            curl -si localhost:8080 | grep 'owner="d"' && exit 0
            sleep 1
          done
          exit 1
