//! What `init`, `generate`, `check` and `fmt` report about CRDs as wholes and about files.

crdsmith_core::finding::rules! {
    OUTPUT_MISSING: "output-missing", Error,
        "A file that the config produces does not exist.",
        "Run `crdsmith generate` and commit the result.";
    OUTPUT_STALE: "output-stale", Error,
        "A generated file differs from fresh output.",
        "Either its source changed or the file was edited. A stale CRD makes the API server drop \
         the fields that it lacks. Run `crdsmith generate` and commit the result. CRLF line ends \
         alone are not a difference.";
    OUTPUT_ORPHANED: "output-orphaned", Error,
        "An output directory holds a CRD file that the config does not produce.",
        "`crdsmith generate --prune` deletes it. Under GitOps, deleting a CRD file can delete \
         every object of its kind, so plain `generate` only warns. List other people's files \
         under `ignore`.";
    OUTPUT_UNWRITABLE: "output-unwritable", Error,
        "A CRD holds something that its file cannot carry.",
        "kubectl cannot carry some control characters or very long keys, a name with a slash \
         cannot be a file name, and Helm deletes the text `<no value>` from what it renders. \
         Change the text that the finding points at.";
    OUTPUT_NOT_EDITABLE: "output-not-editable", Error,
        "A CRD in a template, or in an `inPlace` output, cannot be kept in step with certainty.",
        "The file lacks the CRD, its template computes a part that the sources give, or a change \
         would touch a template action. The finding names the line and the edit to make by hand. \
         Nothing is written.";
    GENERATOR_FAILED: "generator-failed", Error,
        "A source's `command` failed, or printed no CRD.",
        "It runs in the config's directory, without a shell, and has to exit with 0 and print CRDs \
         to stdout as YAML or JSON. The finding shows its stderr. Nothing is written.";
    CRD_REPEATED: "crd-repeated", Error,
        "Two sources give the same CRD, or two types the same version of it.",
        "All versions of a CRD come from one group and kind, each version once. Remove one of \
         the two from the config, or give it another version.";
    VERSIONS_DISAGREE: "versions-disagree", Error,
        "The versions of a kind give it different names, scopes, labels or annotations.",
        "These belong to the CRD as a whole. Make the versions agree.";
    STORAGE_VERSION_UNCLEAR: "storage-version-unclear", Error,
        "A kind has several versions, and not exactly one of them is stored.",
        "Put `+kubebuilder:storageversion` in the doc comment of one root type, or name the \
         version under the source's `storageVersion`.";
    CONVERSION_MISSING: "conversion-missing", Warning,
        "Served versions have different schemas, and nothing converts between them.",
        "Without a conversion webhook the API server only changes `apiVersion`, and drops the \
         fields that the storage version lacks. Set the source's `conversion`; `crdsmith webhook` \
         can serve it. `strategy: None` says that this is intended. Where a version lacks a field or \
         gives it another type, `generate` fails on this unless the config gives it a level.";
    PHASE_NOT_DELIVERED: "phase-not-delivered", Warning,
        "A CRD with an open migration is written to a chart's `crds/`.",
        "`helm upgrade` never touches that directory, so clusters keep the CRD of their first \
         install and refuse or drop the new paths. Let the operator keep its CRDs up. Moving them \
         to `templates/` works too, but each user's next upgrade then needs `--take-ownership`.";
    CRD_SELF_APPLIED: "crd-self-applied", Warning,
        "The operator applies `crd()` of a kind that has an open migration.",
        "`crd()` knows only the Rust types. Applied over the generated CRD, it takes the old paths \
         away, and the next write erases their values. Apply the generated file instead.";
    COPY_NOT_ADOPTED: "copy-not-adopted", Warning,
        "A committed copy of a CRD cannot be an output, so nothing keeps it in step.",
        "The message says why, and the help how to bring it under `generate` and `check`.";
    KIND_NEARLY_MATCHED: "kind-nearly-matched", Warning,
        "A type has no committed CRD, but a committed CRD has nearly its group and kind.",
        "`init` takes them for two kinds, and leaves that file alone. If they are one, make them \
         agree and run `crdsmith init --force`.";
    TEST_COMPARES_TEXT: "test-compares-text", Warning,
        "A test of the project seems to compare a committed CRD with `crd()` as text.",
        "crdsmith writes the same meaning in other bytes, so the test fails after `generate`. \
         `crdsmith check` does its job.";
    CRD_NOT_REPRODUCED: "crd-not-reproduced", Warning,
        "The project ships a CRD that its types alone do not give, or may not.",
        "It is stale or written by hand, or a program that is no source changes what `crd()` gives. \
         `generate` would drop those changes.";
    COPIES_DIFFER: "copies-differ", Warning,
        "Two committed copies of a CRD mean different things.",
        "Both become outputs, so `generate` makes them the same. Usually one is stale. If the \
         difference is intended, remove that output from the config first.";
    FILE_NOT_CANONICAL: "file-not-canonical", Error,
        "A CRD file is not in controller-gen's form.",
        "`crdsmith fmt` rewrites it. Only key order, quoting and layout change.";
    COMMENT_DROPPED: "comment-dropped", Error,
        "A comment inside a CRD has no place in canonical form.",
        "`fmt` keeps the comments above and below a CRD, but not those between its keys. The \
         finding quotes each. Move what matters above the document or into a description, or \
         pass `--rule comment-dropped=warning` to let it go.";
}
