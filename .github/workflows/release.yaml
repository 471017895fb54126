name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: make dist
      - name: Try the binary, and match its version with the tag
        run: |
          dist/crdsmith-x86_64-linux check
          test "$(dist/crdsmith-x86_64-linux --version)" = "crdsmith ${GITHUB_REF_NAME#v}"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
