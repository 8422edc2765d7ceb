name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  # Runs the project's code and its dependencies, so it gets no right to publish.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      digest: ${{ steps.gather.outputs.digest }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 20
          package-manager-cache: false # a release trusts no cache
      - uses: azure/setup-helm@v5
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: npm ci
      - run: npm test
      - run: npm run test:package
      - run: npx vitest run --project system test/deploy
      - name: Gather the module, package, SBOM, checksums and image
        id: gather
        run: |
          digest=$(npm run --silent release)
          echo "digest=$digest" >> "$GITHUB_OUTPUT"
      - name: Package the chart
        run: |
          cmp dist/buckstop.wasm envoy/helm/buckstop/files/buckstop.wasm
          helm package envoy/helm/buckstop --destination release/chart
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
      id-token: write # signs with this workflow's identity, so there is no key to keep
      attestations: write
    env:
      DIGEST: ${{ needs.build.outputs.digest }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
      - uses: oras-project/setup-oras@v2
      - uses: azure/setup-helm@v5
      - uses: sigstore/cosign-installer@v4.1.2
      - name: Push the image and the chart
        id: push
        run: |
          version=${GITHUB_REF_NAME#v}
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          chart="$image/charts/buckstop"
          oras login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          oras cp --from-oci-layout "image:$version" "$image:$version"
          test "$(oras resolve "$image:$version")" = "$DIGEST"
          helm push "chart/buckstop-$version.tgz" "oci://$image/charts"
          chart_digest=$(oras resolve "$chart:$version")
          printf '%s\n' "image=$image" "chart=$chart" "chart-digest=$chart_digest" >> "$GITHUB_OUTPUT"
          printf '%s\n' "IMAGE=$image:$version@$DIGEST" "CHART=$chart:$version@$chart_digest" >> "$GITHUB_ENV"
      - name: Sign them, for Flux and for admission controllers
        run: cosign sign --yes "$IMAGE" "$CHART"
      - name: Attest the module and the other files
        uses: actions/attest-build-provenance@v4
        with:
          subject-path: files/*
      - name: Attest the image
        uses: actions/attest-build-provenance@v4
        with:
          subject-name: ${{ steps.push.outputs.image }}
          subject-digest: ${{ needs.build.outputs.digest }}
          push-to-registry: true
      - name: Attest the chart
        uses: actions/attest-build-provenance@v4
        with:
          subject-name: ${{ steps.push.outputs.chart }}
          subject-digest: ${{ steps.push.outputs.chart-digest }}
          push-to-registry: true
      - name: Publish the files
        run: |
          notes=$(printf '%s\n\n' "Image: $IMAGE" "Chart: oci://$CHART")
          flags=(--repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --notes "$notes")
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" files/* "${flags[@]}"
