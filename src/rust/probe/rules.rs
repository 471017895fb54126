//! The rules of this module.

crdsmith_core::finding::rules! {
    CARGO_UNAVAILABLE: "cargo-unavailable", Error,
        "cargo cannot be started.",
        "A `package` source is built with cargo and rustc, so both have to be on the PATH. Install \
         Rust from https://rustup.rs. Commands that are given CRD files need no toolchain.";
    PACKAGE_NOT_FOUND: "package-not-found", Error,
        "The config names a package that the cargo workspace does not have.",
        "The workspace is the one at or above the config, unless the source has `manifestPath`. \
         `package` is the name in the package's Cargo.toml.";
    PACKAGE_NOT_A_LIBRARY: "package-not-a-library", Error,
        "The package has no library that another crate can link.",
        "crdsmith links a small program against the package, which works only for a library. Add \
         src/lib.rs beside src/main.rs, declare the modules with the API types there as `pub mod`, \
         and import them in main.rs by the package's name.";
    PACKAGE_BUILD_FAILED: "package-build-failed", Error,
        "The package does not build, or the probe does not link against it.",
        "cargo's own messages, printed above, say why. The library is built alone, with its default \
         features unless the source has `features` or `noDefaultFeatures`.";
    SCHEMARS_TOO_OLD: "schemars-too-old", Error,
        "The types use a schemars before 1.0.",
        "crdsmith needs the separate schemas for reading and writing that schemars 1 has. Depend on \
         `schemars = \"1\"`. A crate with kube's derive also needs kube 2 or later.";
    OPENAPI_VERSION_ASSUMED: "openapi-version-assumed", Warning,
        "Nothing says which Kubernetes version k8s-openapi is built for.",
        "k8s-openapi builds only with one version feature, which a library should leave to its \
         users. The version decides the fields of embedded Kubernetes types, and so the CRD. Set \
         `kubeVersion` on the source.";
    OPENAPI_VERSION_UNSUPPORTED: "openapi-version-unsupported", Error,
        "The source's `kubeVersion` is not one that its k8s-openapi has.",
        "Each k8s-openapi release covers about five Kubernetes versions. Choose one of them, or \
         move to a release that has the version.";
    OPENAPI_VERSION_IGNORED: "openapi-version-ignored", Warning,
        "The source's `kubeVersion` differs from the k8s-openapi feature that the package selects.",
        "Only one version feature can be on, so the package's own holds. Remove `kubeVersion` from \
         the source, or move the feature to the package's dev-dependencies.";
    TYPE_NOT_FOUND: "type-not-found", Error,
        "A path under `types` names no type.",
        "Paths start at the root of the package's library, as in `v1::Widget`. For kube's derive, \
         list the kind that it declares. A generic type needs a `pub type` alias, and a type behind \
         a cargo feature needs `features` on the source.";
    TYPE_PRIVATE: "type-private", Error,
        "A CRD type cannot be named from outside its crate.",
        "The type and every module on its path have to be `pub`, or the type has to be re-exported \
         with `pub use`. The types of its fields may stay private.";
    TYPE_WITHOUT_SCHEMA: "type-without-schema", Error,
        "A listed type does not implement JsonSchema.",
        "Derive `JsonSchema` for it. Under `#[kube(schema = \"disabled\")]` the spec and the status \
         have to derive it.";
    TYPE_PANICKED: "type-panicked", Error,
        "A type's own code failed while it was asked for its schema.",
        "Hand-written `JsonSchema` impls, `schema_with` and `default` functions run in the probe. A \
         type that is inlined, as all `KubeSchema` types are, overflows the stack if it contains \
         itself.";
    TYPE_UNLISTED: "type-unlisted", Warning,
        "The package has a CRD type that the config does not list.",
        "No CRD is written for it, so no check notices when it changes. Add it to the source's \
         `types`, or to `skipTypes` if that is intended.";
    SOURCE_UNREADABLE: "source-unreadable", Warning,
        "A Rust file of the package cannot be read or parsed, or an item in it nests too deeply.",
        "crdsmith reads the source for what schemars does not report: CRD types, aliases, markers on \
         flattened structs, and lines for messages. It goes on without this file or item.";
}
