//! The rules about packages and their types. `lower` and `import` have their own.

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
        "The package has no crate to take types from, or `init` left a binary's types out.",
        "Types come from the package's library, from its main binary if it has no library, or from \
         the binary that the source names under `bin`. Where a workspace has an API library and \
         commits no CRD, `init` lists only the types of libraries.";
    PACKAGE_BUILD_FAILED: "package-build-failed", Error,
        "The package does not build, or the probe does not link against it.",
        "cargo's own messages, printed above, say why. The crate is built alone, with its default \
         features unless the source has `features` or `noDefaultFeatures`.";
    SCHEMARS_TOO_OLD: "schemars-too-old", Error,
        "The types use a schemars before 1.0.",
        "With schemars 0.8, crdsmith can only take a type's `crd()` as it is: without markers, \
         improvements, or warnings about serde. `profile: kube` says that this is intended. For \
         more, depend on `schemars = \"1\"`, and with kube's derive on kube 2 or later.";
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
        "A CRD type cannot be named from the root of its crate.",
        "Below the root, the type and every module on its path have to be `pub` or `pub(crate)`, or \
         the type has to be re-exported. The types of its fields may stay private.";
    FUNCTION_UNUSABLE: "function-unusable", Error,
        "A path under `functions` gives no CRD.",
        "It has to name a function that the root of the crate can call without arguments. That \
         returns a CRD or a list of them, as k8s-openapi's type or anything else that serde writes \
         as one, perhaps in a `Result`. A panic or an `Err` is reported with its message.";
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
    SOURCE_NEEDS_BUILD: "source-needs-build", Error,
        "Under `read: source`, a schema cannot be worked out from the source alone.",
        "crdsmith reads types without compiling them only where the result is certain to be the \
         compiler's. The message names what stands in the way, such as a macro, a `cfg` or a \
         computed default. Change that, or use `read: auto`, which then builds the package.";
    SOURCE_UNREADABLE: "source-unreadable", Warning,
        "A Rust file of the package cannot be read or parsed, or an item in it nests too deeply.",
        "crdsmith reads the source for what schemars does not report: CRD types, aliases, markers on \
         flattened structs, and lines for messages. Without this file a CRD may lack some of that. \
         `generate` fails on this unless the config gives it a level.";
}
