name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # `make e2e` installs etcd, kube-apiserver and helm with it.
      - uses: mamba-org/setup-micromamba@v2
      # `make parity` installs controller-gen with it.
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      - run: make lint
      - run: make lint-page
      - run: make test
      - run: make check
      - run: make e2e
      - run: make e2e-1.32
      - run: make rule-coverage
      - run: make parity
