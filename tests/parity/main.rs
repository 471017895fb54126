//! crdsmith against the real controller-gen, on Go twins of the fixtures.

#[path = "../support/mod.rs"]
mod support;
