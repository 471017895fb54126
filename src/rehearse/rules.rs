//! The rules of `rehearse`.

crdsmith_core::finding::rules! {
    RELEASE_REFUSED: "release-refused", Error,
        "An install, upgrade or rollback fails.",
        "The finding has what helm or the API server said. The rehearsal ends at a release that \
         it cannot install.";
    CRD_NOT_UPGRADED: "crd-not-upgraded", Error,
        "After the upgrade, the cluster lacks a kind, version or field of the release.",
        "`helm upgrade` never touches a chart's `crds/`, so the server prunes or refuses what the \
         new operator writes. Let the operator keep its CRDs up. It is a warning where a hook \
         that the rehearsal cannot run may deliver them. The rehearsal goes on with the CRDs \
         applied by hand.";
    STORED_OBJECT_DELETED: "stored-object-deleted", Error,
        "An object is gone after a step.",
        "Helm deletes a CRD that leaves `templates/`, and with it every object of the kind, \
         unless the installed one has `helm.sh/resource-policy: keep`.";
    STORED_OBJECT_UNREADABLE: "stored-object-unreadable", Error,
        "The server cannot give an object back in a version that it serves.",
        "Most often its conversion fails. The finding has what the server said.";
    STORED_VALUE_LOST: "stored-value-lost", Error,
        "A value of an object is gone, or another, after a step.",
        "A read is compared with what the listed migrations make of the original. A field that \
         the schema lacks is hidden at once, and erased by the next write. Keep the field, or \
         list a migration in `expand`.";
    WRITE_REFUSED: "write-refused", Error,
        "After the upgrade, the server refuses a write that leaves an object's values alone.",
        "A controller cannot write the status of such an object, or a user its annotations.";
    IMMUTABLE_VALUE_EDITED: "immutable-value-edited", Error,
        "After the upgrade, a migrated value takes an edit that a transition rule refused.",
        "A field that changes its type in place has no rules while its migration is open, and a \
         field that moves has only those of its new path. Give the field a new name, and the \
         same rule there.";
    OLD_MANIFEST_REFUSED: "old-manifest-refused", Error,
        "After the upgrade, the server refuses a manifest that it accepted before.",
        "Users keep their manifests, and apply them to this cluster and to new ones. It is a \
         warning for a version that is no longer served, if the release before served another, \
         and this one was deprecated or has a migration.";
    OLD_MANIFEST_DIFFERS: "old-manifest-differs", Error,
        "After the upgrade, an old manifest makes a new object that lacks a default.",
        "Stored objects keep the old default, so a cluster that is built again from the same \
         manifests behaves otherwise. A default that only has another value is a warning.";
    ROLLBACK_HIDES_FIELDS: "rollback-hides-fields", Warning,
        "A rollback hides fields that only the new release has.",
        "Rolling back a templated or applied CRD restores its old schema. The next write to an \
         object then erases those values. A CRD in `crds/` that the operator keeps up is not \
         rolled back.";
    RIGHT_MISSING: "right-missing", Error,
        "The server refuses the operator a request.",
        "The operator runs with the rights of the chart's ServiceAccount. The finding gives the \
         marker that grants the request.";
    OPERATOR_FAILED: "operator-failed", Error,
        "The command of `--run` fails, or never talks to the server.",
        "The finding has the last lines that it printed.";
    NOT_REHEARSED: "not-rehearsed", Warning,
        "Something could not be tried: a field, a conversion, a hook or an admission webhook.",
        "Give objects that set the field with `--objects`, and run an operator that converts \
         with `--run`. It is an error where no object of a kind could be compared, and for an \
         object of `--objects` that the old release refuses.";
}
