//! What `import` reports.

crdsmith_core::finding::rules! {
    CRD_INCOMPLETE: "import-crd-incomplete", Error,
        "A CRD lacks something that its Rust types need.",
        "A kind's types come from its group, names and versions, each version with a schema and \
         one of them stored. Kustomize patches often look like CRDs but hold only a part of one: \
         name the directory of whole CRDs, or import the output of `kustomize build`.";
    CRD_REFUSED: "import-crd-refused", Warning,
        "The API server would refuse a CRD that was imported.",
        "The types reproduce the CRD as it is, faults included, so `generate` reports the same \
         fault. Correct the Rust type, or correct the CRD and import it again.";
    CRD_REPEATED: "import-crd-repeated", Error,
        "Two different CRDs have the same name or kind.",
        "Identical copies are imported once. Where copies differ, one is usually stale, such as a \
         chart's. `crdsmith diff` shows how they differ; name only the current one.";
    FILE_EXISTS: "import-file-exists", Error,
        "A file that `import` would write is already there.",
        "Imported types are meant to be edited, so a second import could undo someone's work. \
         Nothing was written. Choose another directory, or pass --force to replace the files.";
    KEY_LEFT_OUT: "import-key-left-out", Info,
        "Keys of the original that do not affect the API are left out.",
        "These are the CRD's `status`, metadata that a server sets, the annotations of \
         controller-gen and kubectl and, unless --exact is given, keys that only spell out a zero \
         value, such as `nullable: false`. The server treats the CRD the same without them.";
    NOT_CARRIED_OVER: "import-not-carried-over", Error,
        "`generate` will not reproduce a part of the original.",
        "`import` checks its types with the code that `generate` runs, and no type, marker or \
         `+crdsmith:schema` patch could say this. The crate is written all the same. Compare its \
         output with the original before you apply it.";
}
