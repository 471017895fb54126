//! What can go wrong with a migration file, and with the manifests that it rewrites.

crate::finding::rules! {
    MIGRATION_INVALID: "migration-invalid", Error,
        "A migration file has an unknown key, a wrong value, or a step that cannot work.",
        "Unknown keys are errors, so that a mistyped one cannot pass unnoticed. \
         `crdsmith schema migration` prints a JSON Schema with every key, for your editor.";
    MIGRATION_UNDECIDED: "migration-undecided", Error,
        "A migration file still has a question that `migrate plan` left to a person.",
        "Two schemas do not say what a dropped enum value should become, or whether a removed \
         field's values may be lost. Replace each UNDECIDED value, and delete each `undecided` \
         key once its step says what you mean.";
    MIGRATION_NOT_IDEMPOTENT: "migration-not-idempotent", Error,
        "A migration's output is also its input.",
        "Runs get interrupted and repeated, and within one version nothing in an object says \
         whether it has been migrated. So a second run must change nothing. Move each field \
         straight to its final place, or migrate to a new version with `toVersion`.";
    MIGRATION_EXAMPLE_FAILED: "migration-example-failed", Error,
        "A migration does not turn an example's `before` into its `after`.",
        "The `examples` of a migration file are run whenever it is loaded. The message names the \
         first path at which the result differs.";
    MIGRATION_UNMATCHED: "migration-unmatched", Error,
        "A migration names a kind, a version or a new path that no CRD has.",
        "The API server would prune a value moved to a path that the schema lacks. Change the \
         types first, or correct the migration. Delete the config's entry once its kind is gone.";
    COLUMN_ON_OLD_PATH: "column-on-old-path", Warning,
        "A printer column or selectable field reads a path that a migration empties.",
        "It is blank for each object that has been migrated. Point it at the new path, where it is \
         blank only until the objects are rewritten.";
    TOMBSTONE_TOO_EARLY: "tombstone-too-early", Warning,
        "A CRD has a tombstone, and is meant for a Kubernetes release before 1.33.",
        "Such a server forgives a stored value in an update, but not in a write to `/status`. So \
         the controller cannot report on any object that still has the old shape.";
    MIGRATION_IRREVERSIBLE: "migration-irreversible", Error,
        "A step loses data, so `--reverse` cannot undo it.",
        "`remove` forgets a value, `default` and `ensure` forget whether the value was there, \
         and `mapValues` forgets which of several old values an object had. `convert` needs a \
         `reverse`. Restore the files \
         from version control, or pass `--skip-lossy` to reverse only the other steps.";
    OBJECT_UNMIGRATABLE: "object-unmigratable", Error,
        "A step has no single right result for an object.",
        "The old and the new path hold different values, several values would land in one \
         place, or a value is one that the step cannot take or convert exactly. The object is \
         left alone. Settle it by hand and run the command again.";
    ANCHOR_SHARED: "anchor-shared", Error,
        "A value is shared through a YAML anchor, and no edit is right for all its uses.",
        "Editing the anchored value would also change a place that the migration does not name, \
         or leave an alias without its anchor. Write the value out in place of the alias or \
         merge key, and run the command again.";
    EDIT_UNSAFE: "edit-unsafe", Error,
        "The edited text would not mean what the migration makes of the value.",
        "Every edited file is read again and compared with the engine's result, and is refused \
         on any difference. A key that is given twice, or a rare form such as `? key`, causes \
         this. Write the value plainly, or migrate it by hand.";
    TEMPLATE_AFFECTED: "template-affected", Error,
        "A line of a Helm template looks affected by a migration.",
        "A template is not YAML until it is rendered, so it is never edited. Change the line by \
         hand.";
    TEMPLATE_UNPROVEN: "template-unproven", Error,
        "Only rendering can tell whether a migration affects a line of a template.",
        "An action such as `toYaml` writes the value. Migrate the values with `target: any`, and \
         pipe `helm template` to `migrate files --check -`. Then accept this finding with \
         `--rule template-unproven=off`.";
    VALUES_DIFFER: "values-differ", Error,
        "After a migration of its values, a chart would not render what it should.",
        "A chart is rendered before and after, with each of its values files. Usually a template \
         still reads an old path or shape, or a values file lies outside the given paths.";
    VALUES_UNPROVEN: "values-unproven", Error,
        "A chart's values change, and it could not be rendered to check the result.",
        "`helm` is not on the PATH or in HELM, or the chart does not render as it is, as when it \
         lacks a dependency or a required value. Compare its output before and after, and accept \
         this finding with `--rule values-unproven=warning`.";
    VALUE_IS_VARIABLE: "value-is-variable", Error,
        "A step needs a value, and a variable such as `${MODE}` stands in its place.",
        "Flux or another tool fills it in later, so the step leaves it as and where it is. Migrate \
         it where it is defined. Then list it in `mapValues` as itself, or accept this finding \
         with `--rule value-is-variable=off`.";
    PATCH_AFFECTED: "patch-affected", Error,
        "A patch, an ignore list or a Helm parameter uses an old path, value or version.",
        "The patches that a kustomization on disk names follow the migration. This one stands \
         elsewhere, such as in a Flux Kustomization or an Argo CD Application, or no patch does \
         the same to migrated objects. Change it by hand.";
    KUSTOMIZATION_DIFFERS: "kustomization-differs", Error,
        "After the migration a kustomization would not render what it should.",
        "Each kustomization that reads a changed file is rendered before and after. The result \
         has to equal the migrated rendering of the original, or nothing is written. Usually a \
         base or patch lies outside the given paths, or a value needs fields from several files.";
    KUSTOMIZATION_UNPROVEN: "kustomization-unproven", Error,
        "A kustomization is affected, and could not be rendered to check the result.",
        "Neither `kustomize` nor `kubectl` is on the PATH, or the kustomization does not build \
         as it is, as when it needs Helm or a plugin. Compare its output before and after, and \
         accept this finding with `--rule kustomization-unproven=warning`.";
    DOCUMENT_ENCRYPTED: "document-encrypted", Error,
        "A migration would or might change a document that sops has encrypted.",
        "The checksum of sops covers every key and value, so the file would no longer decrypt. \
         Decrypt it, migrate it and encrypt it again.";
    FILE_PASSED_OVER: "file-passed-over", Error,
        "A directory has a file that is not read by default, with objects that the command would take.",
        "It is hidden, behind a linked directory, tracked though .gitignore excludes it, or named \
         otherwise than `.yaml`, `.yml` or `.json`. Name it as a PATH, or `--exclude` it.";
    MARKDOWN_PASSED_OVER: "markdown-passed-over", Error,
        "A directory has a Markdown file with objects that the command would take.",
        "Its YAML blocks are read only with `--markdown`, or if the file is named by itself.";
    MARKDOWN_BLOCK_UNREAD: "markdown-block-unread", Error,
        "A block of a Markdown file looks like an object of the kind at hand, but is not YAML.",
        "Correct it. If it is cut short on purpose, write `yaml fragment` on its fence, or \
         `yaml skip` to have it left alone.";
    TARGET_NEARLY_MATCHED: "target-nearly-matched", Error,
        "An object differs from a migration's target only in case, or its `apiVersion` is unknown.",
        "The object is not migrated. Correct its `apiVersion` and `kind`, or the target.";
    VALUE_DROPPED: "value-dropped", Warning,
        "A step drops a value from a manifest.",
        "The value and its comments are gone once the file is written, and `--reverse` cannot \
         bring them back.";
    VALUE_UNMAPPED: "value-unmapped", Error,
        "A `mapValues` step meets a value that it does not list.",
        "The value stays as it is. List it, as itself if it is still right, or give the step an \
         `otherwise`.";
    VALUE_LEFT_BEHIND: "value-left-behind", Error,
        "A value stays at an old path, because the `when` of its `convert` step is false.",
        "The final CRD lacks that path, so the value would be lost. Add a second `convert` or a \
         `move` for such values, or a `remove` if they may go.";
    MANIFEST_OUTDATED: "manifest-outdated", Error,
        "A file has objects that are left to migrate.",
        "`migrate files --check` reports this as an error. Run the command with `--write`.";
}
