//! Bounds on input, set well above what real CRDs need. docs/reference/limits.md states them.

/// The largest file that is read. The largest CRD that etcd stores is 1.5 MiB.
pub const FILE_BYTES: u64 = 256 << 20;

/// How deep YAML and JSON collections may nest. Real CRDs stay under 60.
pub const NESTING: usize = 256;

/// How many tokens of a Rust declaration may be open at once, and how many imports may lead to
/// one another.
pub const RUST_NESTING: usize = 1_000;

/// How many values the aliases of one file may expand to.
pub const ALIAS_VALUES: usize = 500_000;

/// How many bytes of text the aliases of one file may expand to.
pub const ALIAS_BYTES: usize = 32 << 20;

/// How many nodes one version's schema may have once references are inlined.
pub const SCHEMA_NODES: usize = 200_000;

/// Stack for threads that recurse over input; enough for `NESTING` levels in a debug build.
pub const STACK_BYTES: usize = 64 << 20;
