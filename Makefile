# `generate`, `check` and `test` need only Rust. docs/development.md describes the other targets.

CARGO ?= cargo
CRDSMITH := $(CARGO) run --quiet --bin crdsmith --

.PHONY: generate check test lint e2e conformance parity

generate:
	$(CRDSMITH) generate

check:
	$(CRDSMITH) check

test:
	$(CARGO) test --workspace

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --test e2e --test conformance --test parity -- -D warnings

e2e:
	$(CARGO) test --workspace --test e2e

conformance:
	$(CARGO) test --workspace --test conformance

parity:
	$(CARGO) test --workspace --test parity
