# Reading types from source relies on the layout of cargo's cache, and on what known releases of
# kube and schemars do. This job fails when a new release of one of them needs a look.
name: Newest cargo, kube and schemars
on:
  schedule:
    - cron: "0 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  read:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      # The tests' crates copy this lock file.
      - run: cargo update
      - run: "cargo test --workspace --test cli read::"
