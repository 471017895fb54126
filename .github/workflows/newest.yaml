# Reading types from source relies on the layout of cargo's cache, and on what known releases of
# kube, schemars and k8s-openapi do. This job fails when a new release of one of them needs a look.
name: Newest Rust, kube and schemars
on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      # The newest releases, across major versions, in a new crate.
      - run: make newest
      # The newest that our manifests allow, which is what an install without `--locked` gets. The
      # tests' crates copy this lock file.
      - if: ${{ !cancelled() }}
        run: |
          cargo update
          make test
