name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  suites:
    name: ${{ matrix.suites }}
    strategy:
      fail-fast: false
      matrix:
        suites:
          - lint unit model
          - package system
          - envoy oldest soak
          - long
          - containers clients
          - istio
          - kube
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20 # the oldest that the package supports
          cache: npm
      - uses: actions/setup-go@v7
        with:
          go-version: "1.27.3" # as in test/support/go.ts
          cache: false
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/cache@v6
        with:
          path: ~/.cache/buckstop
          key: ${{ matrix.suites }}-${{ hashFiles('.ci/run', 'src/drill/envoy/fetch.ts', 'test/clients/apps/**', 'test/istio/pilot/**', 'test/kube/tools.ts') }}
      - run: .ci/run ${{ matrix.suites }}

  official-images:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - run: node dist/cli/main.js demo --runner docker
      - run: node dist/cli/main.js drill grpc --runner docker
      - name: No container is left
        run: test -z "$(docker ps --all --quiet)"
      - name: The Compose chain names its owner
        run: |
          docker compose -f envoy/compose.yaml up -d
          for _ in $(seq 30); do
            curl -si localhost:8080 | grep 'owner="d"' && exit 0
            sleep 1
          done
          exit 1
