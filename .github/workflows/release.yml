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
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: npm ci
      - run: npm test
      - run: npm run test:package
      - name: Gather the module, package, SBOM, checksums and image
        id: gather
        run: |
          digest=$(npm run --silent release)
          echo "digest=$digest" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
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
    env:
      DIGEST: ${{ needs.build.outputs.digest }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - uses: oras-project/setup-oras@v1
      - name: Push the image
        run: |
          version=${GITHUB_REF_NAME#v}
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$version"
          oras login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          oras cp --from-oci-layout "image:$version" "$image"
          test "$(oras resolve "$image")" = "$DIGEST"
          echo "IMAGE=$image" >> "$GITHUB_ENV"
      - name: Publish the files
        run: |
          flags=(--repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes --notes "Image: $IMAGE@$DIGEST")
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" files/* "${flags[@]}"
