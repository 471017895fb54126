# `generate`, `check` and `test` need only Rust. CONTRIBUTING.md describes every target.

CARGO ?= cargo
CONTROLLER_GEN ?= controller-gen
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
CRDSMITH := $(CARGO) run --bin crdsmith --

.PHONY: generate check test lint lint-page e2e e2e-1.32 e2e-1.37 newest gitops conformance parity rule-coverage dist example kubernetes-facts bench fuzz

generate:
	$(CRDSMITH) generate

check:
	$(CRDSMITH) check
	$(CRDSMITH) validate --crds generated samples
	$(CRDSMITH) migrate files --check samples

test:
	rm -rf $(TARGET_DIR)/tmp/reported-rules
	$(CARGO) test --workspace

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets --test e2e --test conformance --test parity \
	  --test rule-coverage -- -D warnings
	$(CARGO) clippy --package crdsmith --no-default-features -- -D warnings

# The review page's script.
PAGE_SCRIPT := src/review/render/html/page.js
lint-page:
	npx --yes --package typescript@7.1.2 tsc --allowJs --checkJs --noEmit --strict --target es2023 \
	  --moduleDetection force $(PAGE_SCRIPT)
	npx --yes oxlint@1.99.0 --deny-warnings -D correctness -D suspicious $(PAGE_SCRIPT)

# Many of these tests wait for a server, so more run at once than a small machine has cores.
e2e conformance parity rule-coverage:
	$(CARGO) test --workspace --test $@ -- --test-threads=4

# The tests that compare verdicts, on an older server.
e2e-1.32:
	E2E_KUBE_VERSION=1.32.3 $(CARGO) test --workspace --test e2e -- --test-threads=4 \
	  validate::corner_cases validate::objects lint::mutated lint::the_cel_cost \
	  cel::random_rules_compile cel::estimates cel::whole_schemas rehearse::charts::tombstones

# No kube-apiserver 1.37 is packaged, but the part of it that serves CRDs builds as a Go module.
CRD_SERVER := $(abspath $(TARGET_DIR))/tmp/apiextensions-apiserver-v0.37.4/apiextensions-apiserver
e2e-1.37: $(CRD_SERVER)
	E2E_KUBE_VERSION=1.37.4 E2E_CRD_SERVER=$< $(CARGO) test --workspace --test e2e -- --test-threads=4 \
	  cel:: validate:: lint::mutated lint::the_cel_cost lint::keywords lint::defaults

$(CRD_SERVER):
	GOBIN=$(@D) go install -gcflags='all=-N -l' -ldflags=-w k8s.io/apiextensions-apiserver@v0.37.4

# Cargo would otherwise pass over a release that needs a newer Rust than the manifest names.
newest: export CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS = allow
newest:
	$(CARGO) test --workspace --test cli -- --ignored upstream::

# The matrix of a move under Flux and Argo CD. Argo's controller listens on every interface, so it
# and its cluster get a network namespace, in which nothing can be installed.
GITOPS := $(abspath $(TARGET_DIR))/tmp/gitops
GITOPS_TEST := $(CARGO) test --workspace --test e2e -- --ignored
gitops: $(GITOPS)/flux/fluxapply $(GITOPS)/argo/bin/argocd
	$(GITOPS_TEST) shipping::matrix::flux
	unshare --map-root-user --net sh -c 'ip link set lo up && $(GITOPS_TEST) shipping::matrix::argo'

$(GITOPS)/flux/fluxapply: $(wildcard tests/e2e/shipping/flux/*)
	test -z "$$(gofmt -l tests/e2e/shipping/flux)"
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && go mod tidy && go build -gcflags='all=-N -l' -ldflags=-w

$(GITOPS)/argo/bin/argocd:
	micromamba create --yes --quiet --channel conda-forge --prefix $(GITOPS)/argo argocd-cli=3 redis-server

# On Linux the binary is static. Naming the target keeps that flag from proc macros.
DIST_TARGET ?= $(shell rustc --print host-tuple)
DIST_OS = $(if $(findstring apple,$(DIST_TARGET)),macos,linux)
DIST_FILE = crdsmith-$(firstword $(subst -, ,$(DIST_TARGET)))-$(DIST_OS)
dist:
	$(if $(filter linux,$(DIST_OS)),RUSTFLAGS='-C target-feature=+crt-static') \
	  $(CARGO) build --profile dist --locked --package crdsmith --target $(DIST_TARGET)
	mkdir -p dist
	cp $(TARGET_DIR)/$(DIST_TARGET)/dist/crdsmith dist/$(DIST_FILE)
	cd dist && shasum --algorithm 256 $(DIST_FILE) > $(DIST_FILE).sha256

# Needs helm.
example:
	$(CRDSMITH) generate --config examples/operator/crdsmith.yaml
	$(CRDSMITH) chart check --config examples/operator/crdsmith.yaml

kubernetes-facts:
	$(CARGO) run --example kubernetes-facts -- $(CONTROLLER_GEN)

bench:
	$(CARGO) bench --bench peers -- $(ONLY)

# Needs cargo-fuzz and a nightly toolchain. The tool has no unsafe code, so no sanitizer is on.
SECONDS_EACH ?= 60
fuzz:
	cp Cargo.lock fuzz/.manifest/
	for name in $(or $(ONLY),$(notdir $(wildcard fuzz/cases/*))); do \
	  mkdir -p fuzz/.manifest/corpus/$$name && \
	  $(CARGO) +nightly fuzz run --fuzz-dir fuzz/.manifest --sanitizer none --codegen-units 16 $$name \
	    fuzz/.manifest/corpus/$$name fuzz/cases/$$name -- -max_total_time=$(SECONDS_EACH) -timeout=10 || exit; \
	done
