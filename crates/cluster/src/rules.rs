//! What `migrate cluster`, `contract`, `restore` and `status` report.

crdsmith_core::finding::rules! {
    CLUSTER_PLAN: "cluster-plan", Info,
        "What the command would do to one CRD and its objects.",
        "Without `--apply`, the commands that change a cluster only read from it. Check that the \
         plan names the cluster that you mean, then run the command again with `--apply`.";
    MIGRATION_STATUS: "migration-status", Info,
        "How far one kind is with its migrations.",
        "`crdsmith migrate status` lists each migration with its phase in the cluster, and names the \
         next step.";
    CLUSTER_BEHIND: "cluster-behind", Error,
        "The cluster needs a step before the newest CRD can be delivered to it.",
        "It has missed a migration that the config calls `done`, or its objects may hold a value \
         only by a default that the CRD drops. `migrate cluster --crds PATH --apply` catches up.";
    CRD_ROLLED_BACK: "crd-rolled-back", Error,
        "The cluster's CRD has gone back to before a migration that it had been through.",
        "It hides the values at the new paths, and the next write to an object erases them. Stop the \
         controller. Then go forward with `migrate cluster --crds PATH --apply`, or back with \
         `migrate restore`.";
    PERMISSION_MISSING: "permission-missing", Error,
        "Your account lacks a permission that the run needs.",
        "Permissions are checked before the first write, so that a run does not stop half way. \
         They are needed in every namespace: grant them with a ClusterRole.";
    CRD_PHASE_MISSING: "crd-phase-missing", Error,
        "The cluster's CRD is not in the state that this stage of the migration needs.",
        "Within one version, the schema has to hold the old and the new shape at once. Across \
         versions, it needs a conversion webhook and the new storage version. Pass `--crds` to \
         let crdsmith install that, or deliver it through Git or Helm and run the command again.";
    CRD_UPDATE_REFUSED: "crd-update-refused", Error,
        "The API server would not accept a CRD that the run has to install.",
        "Each CRD is tried with a dry run before anything is written. `crdsmith lint` explains \
         most refusals.";
    CONTROLLER_NOT_READY: "controller-not-ready", Info,
        "The run waits for you to roll out a controller that knows the new shape.",
        "An old controller does not see a value at the new path, and writing an object through \
         its types erases that value. Roll out one that reads both shapes, as \
         `crdsmith_core::migrating_client!` makes it do, then run the command again with `--controller-ready`.";
    CHECK_LIFTED: "check-lifted", Warning,
        "The CRD that a run installs lacks a default or a rule of the new one.",
        "A default at one end of a move would hide the value at the other, and a field with two \
         shapes takes no rule. A controller that reads through `migrating_client!` gets the default \
         all the same. `migrate contract` brings both back.";
    MANAGER_OUTDATED: "manager-outdated", Warning,
        "A field manager writes the old shape or the old version.",
        "Its next write would bring the old shape back, or meet the tombstone. Run \
         `crdsmith migrate files` on its manifests, or upgrade it if it is a controller.";
    VALUE_WOULD_BE_LOST: "value-would-be-lost", Error,
        "A CRD or a write would drop or change a value that no step names.",
        "The API server hides what a schema lacks, and the next write erases it. Keep the field, \
         move it, or drop it on purpose with a `remove` step. If only writes lose it, look for \
         a webhook or an admission policy that does not know the new shape.";
    VALUE_HIDDEN: "value-hidden", Warning,
        "An object's managedFields or last-applied name a value that reads do not show.",
        "While the CRD lacks that path, the value stays in storage until the object's next \
         write; `migrate cluster --apply --crds` recovers it. `migrate status` fails on this.";
    VALUE_MAY_BE_HIDDEN: "value-may-be-hidden", Error,
        "Nothing shows whether an object has a value at an old path that the CRD lacks.",
        "managedFields name no field inside an atomic list. After a skipped release or a rollback, \
         a write would erase such a value unseen. `migrate cluster --apply --crds` brings the path \
         back and looks. If you know that it is empty, pass `--rule value-may-be-hidden=off`.";
    VALUE_ERASED: "value-erased", Error,
        "An object's managedFields name a value that is at neither end of its move.",
        "The object was written while the CRD lacked the old path. Apply the migrated manifest \
         again, or give the value up with `--erase-hidden`.";
    VALUE_ONLY_IN_ANNOTATION: "value-only-in-annotation", Error,
        "The new version has no field for a value, so only the conversion annotation holds it.",
        "Clients of the new version do not see it, and erase it if they replace the object. Give \
         the migration a step for it, or a `remove` if it may go. `migrate cluster` goes on with \
         `--rule value-only-in-annotation=warning`; `migrate contract` never does.";
    OWNERSHIP_LOST: "ownership-lost", Warning,
        "A rewritten object no longer has its managedFields.",
        "The API server drops them when an object would be too large for etcd. Its values are whole, \
         but until it is applied again, an apply deletes no field that the manifest leaves out. \
         `migrate cluster` fails on this, unless `--rule` or `lint.rules` gives it a level.";
    OBJECT_UNCONVERTIBLE: "object-unconvertible", Error,
        "An object could not be converted to some served version.",
        "One such object fails every list of its kind, so the CRD is not installed. It nests too \
         deeply, or the values that a version cannot hold do not fit into 256 KiB of annotations.";
    OBJECT_REFUSED: "object-refused", Error,
        "The API server refuses an object once it is rewritten.",
        "A moved value counts as new, so one that was tolerated at the old path is validated at \
         the new one. The object is left alone. Correct it, and run the command again.";
    OBJECT_INVALID_LATER: "object-invalid-later", Error,
        "A migrated object does not meet the final schema.",
        "It can be stored for now, but under the final CRD, edits near the faulty value are refused \
         and typed clients may fail. The run stops short of the tombstone or the new storage \
         version; a fault that the migration did not cause is only a warning. Correct it, or add a step such as `default` or `mapValues`.";
    OBJECT_UNMIGRATED: "object-unmigrated", Error,
        "An object still has the old shape, or still depends on the old version.",
        "Dropping the old path or version now would erase a value or break server-side apply. \
         Update whatever writes the old shape, and run `migrate cluster --apply` again.";
    RESTORE_CONFLICT: "restore-conflict", Error,
        "A migrated value has been edited since the backup.",
        "Restoring the object would overwrite that edit, so it is left alone. Pass `--force` to \
         prefer the backup's value.";
    RESTORE_INCOMPLETE: "restore-incomplete", Error,
        "Something is not as it was when the backup was taken.",
        "The earlier CRD is installed only if it takes every value, and versions are never taken \
         back. Keep the new controller until this is settled. An object that has been deleted \
         since is a warning, and comes back with `--recreate`.";
}
