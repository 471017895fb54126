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
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # `make e2e` installs etcd, kube-apiserver and helm with it.
      - uses: mamba-org/setup-micromamba@v3
      # `make parity` installs controller-gen with it.
      - uses: actions/setup-go@v7
        with: {go-version: "1.26", cache: false}
      - run: make lint
      - run: make lint-page
      - run: make test
      - run: make check
      - run: make e2e
      - run: make e2e-1.32
      - run: make rule-coverage
      - run: make parity

  # Building the server takes minutes, so this runs beside the other tests.
  kubernetes-1-37:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/setup-go@v7
        with: {go-version: "1.26", cache: false}
      - run: make e2e-1.37

  # The CRDs in this repository were written on Linux.
  same-bytes:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo run --locked --bin crdsmith -- check --read source
