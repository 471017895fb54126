//! What `migrate cluster`, `migrate contract` and `migrate restore` report.

crdsmith_core::finding::rules! {
    CLUSTER_PLAN: "cluster-plan", Info,
        "What the command would do to one CRD and its objects.",
        "Without `--apply`, the commands that change a cluster only read from it. Check that the \
         plan names the cluster that you mean, then run the command again with `--apply`.";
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
         its types erases that value. Roll out one that reads the new path and falls back to the \
         old, then run the command again with `--controller-ready`.";
    MANAGER_OUTDATED: "manager-outdated", Warning,
        "A field manager writes the old shape or the old version.",
        "Its next write would bring the old shape back, or meet the tombstone. Run \
         `crdsmith migrate files` on its manifests, or upgrade it if it is a controller.";
    VALUE_WOULD_BE_LOST: "value-would-be-lost", Error,
        "A CRD or a write would drop a value that no step removes.",
        "The API server hides what a schema lacks, and the next write erases it. Keep the field, \
         move it, or drop it on purpose with a `remove` step. If only writes lose it, look for \
         a mutating or conversion webhook that does not know the new shape.";
    VALUE_HIDDEN: "value-hidden", Warning,
        "An object's records name a value at the old path that reads do not show.",
        "While the CRD lacks the old path, the value stays in storage until the object's next \
         write; `migrate cluster --apply --crds` recovers it. If the CRD has the old path, the \
         value was erased: apply the migrated manifest again.";
    OBJECT_REFUSED: "object-refused", Error,
        "The API server refuses an object once it is rewritten.",
        "A moved value counts as new, so one that was tolerated at the old path is validated at \
         the new one. The object is left alone. Correct it, and run the command again.";
    OBJECT_INVALID_LATER: "object-invalid-later", Warning,
        "A migrated object does not meet the final schema.",
        "It can be stored for now, but once the final CRD is installed, edits near the faulty \
         value are refused. Correct it, or add a step such as `default` or `mapValues`.";
    OBJECT_UNMIGRATED: "object-unmigrated", Error,
        "An object still has the old shape, or still depends on the old version.",
        "Dropping the old path or version now would erase a value or break server-side apply. \
         Update whatever writes the old shape, and run `migrate cluster --apply` again.";
    RESTORE_CONFLICT: "restore-conflict", Error,
        "A migrated value has been edited since the backup.",
        "Restoring the object would overwrite that edit, so it is left alone. Pass `--force` to \
         prefer the backup's value.";
    RESTORE_INCOMPLETE: "restore-incomplete", Warning,
        "Something is not as it was when the backup was taken.",
        "A deleted object comes back only with `--recreate`. The earlier CRD is installed only \
         if it would hide no value, and versions are never taken back.";
}
