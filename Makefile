# `generate`, `check` and `test` need only Rust. docs/development.md describes every target.

CARGO ?= cargo
CONTROLLER_GEN ?= controller-gen
CRDSMITH := $(CARGO) run --bin crdsmith --

.PHONY: generate check test lint e2e conformance parity example kubernetes-facts bench fuzz

generate:
	$(CRDSMITH) generate

check:
	$(CRDSMITH) check
	$(CRDSMITH) validate --crds generated samples
	$(CRDSMITH) migrate files --check samples

test:
	$(CARGO) test --workspace

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --test e2e --test conformance --test parity -- -D warnings

e2e conformance parity:
	$(CARGO) test --workspace --test $@

# Needs helm.
example: generate
	$(CRDSMITH) generate --config examples/operator/crdsmith.yaml
	$(CRDSMITH) chart check --config examples/operator/crdsmith.yaml

kubernetes-facts:
	$(CARGO) run --example kubernetes-facts -- $(CONTROLLER_GEN)

bench:
	$(CARGO) bench --bench peers -- $(ONLY)
