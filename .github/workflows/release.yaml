name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: make dist
      - name: Try the binary, and match its version with the tag
        run: |
          binary=$(find dist -type f ! -name '*.sha256')
          "$binary" check
          test "$("$binary" --version)" = "crdsmith ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist
  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Build the image, try it, and push it
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker buildx create --use
          docker buildx build --load --tag trial .
          docker run --rm --volume "$PWD/generated:/crds:ro" trial lint /crds
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx build --platform linux/amd64,linux/arm64 --push --tag "$image" .
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
