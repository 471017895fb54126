//! crdsmith on the corpus of real CRDs, changes and objects.

mod diff;
mod fmt;
mod generate;
mod import;
mod lint;
mod migrate;
#[path = "../e2e/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;
