//! The rules of `diff`. An error is breaking, a warning risky, and info safe.

crdsmith_core::finding::rules! {
    CRD_ADDED: "crd-added", Info,
        "A CRD is new.",
        "Nothing uses it yet. The finding lists the fields of its storage version.";
    CRD_REMOVED: "crd-removed", Error,
        "A CRD is gone.",
        "Deleting a CRD deletes every object of its kind, and GitOps tools do so when its file \
         goes. CRDs pair by `metadata.name`, so a new group or plural shows as one removed and \
         one added.";
    CRD_METADATA_CHANGED: "crd-metadata-changed", Info,
        "A label or annotation of the CRD changed.",
        "Objects are not affected. Losing `helm.sh/resource-policy: keep` is a warning, because \
         `helm uninstall` then deletes the CRD. controller-gen's version annotation and kubectl's \
         last-applied annotation are not compared.";
    SCOPE_CHANGED: "scope-changed", Error,
        "A CRD switched between Namespaced and Cluster.",
        "The server refuses to change the scope of an established CRD. Add a new kind with the \
         other scope.";
    NAME_CHANGED: "name-changed", Error,
        "The group, kind, list kind, plural or singular changed.",
        "The server refuses a new group, kind or plural, and typed clients decode lists by their \
         kind. A new singular only affects kubectl, and is a warning.";
    ALIAS_REMOVED: "alias-removed", Warning,
        "A short name or category is gone.",
        "Commands and scripts that use it stop finding these objects.";
    ALIAS_ADDED: "alias-added", Info,
        "A short name or category is new.",
        "kubectl takes one more name for these objects.";
    CONVERSION_CHANGED: "conversion-changed", Warning,
        "The conversion webhook was added, changed or removed.",
        "Every request for a version other than the stored one goes through the webhook, so \
         deploy it before the CRD. Removing it while the versions differ is an error: the server \
         then only relabels objects, and prunes what does not fit. So is removing it while another \
         manager owns its `caBundle`, since server-side apply is then refused.";
    VERSION_ADDED: "version-added", Info,
        "A version is new.",
        "Clients may start to use it. If it disagrees with the other versions, `versions-diverge` \
         says so.";
    VERSION_REMOVED: "version-removed", Error,
        "A version is gone.",
        "Manifests and clients that use it fail. For a version that was no longer served this is \
         a warning, since a cluster that once stored it still refuses the upgrade; with \
         `cluster:` as the old side, `status.storedVersions` decides.";
    STORED_VERSION_REMOVED: "stored-version-removed", Error,
        "A version that holds stored objects is gone.",
        "The CRD installs on a fresh cluster, and every existing one refuses it. Keep the version \
         with `served: false`, rewrite the objects in the new storage version, trim \
         `status.storedVersions`, and drop it in a later release.";
    VERSION_UNSERVED: "version-unserved", Error,
        "A version is no longer served.",
        "Manifests and clients that use it fail. Deprecate it for a release first, so that they \
         get a warning.";
    VERSION_SERVED: "version-served", Info,
        "A version is now served.",
        "Clients may start to use it.";
    STORAGE_VERSION_CHANGED: "storage-version-changed", Warning,
        "Another version is now stored.",
        "Objects keep their old stored version until they are written. From the first write on, a \
         release that lacks the new version cannot be restored. So store a version only one \
         release after it is first served.";
    STORAGE_VERSION_LOSSY: "storage-version-lossy", Error,
        "The new storage version cannot hold the stored objects, and no webhook converts them.",
        "Without a webhook the server only relabels an object and prunes it, so the next write of \
         any kind erases the values. A rollback is refused by then. Where a kustomization adds \
         the webhook, compare with `-k`.";
    DEPRECATION_CHANGED: "deprecation-changed", Info,
        "A version's deprecation flag or warning changed.",
        "Requests still work; only the warning that comes back differs.";
    VERSIONS_DIVERGE: "versions-diverge", Warning,
        "Versions in use now disagree, and no webhook converts between them.",
        "Without a webhook the server only relabels an object, then prunes it by the other \
         version's schema. A field that one version lacks is lost on the way. Disagreements that \
         the old CRD already had are not reported.";
    STATUS_SUBRESOURCE_CHANGED: "status-subresource-changed", Error,
        "The status subresource was switched on or off.",
        "With it, status is written only through `/status`; without it, that endpoint does not \
         exist. Either way a controller written for the other setting stops reporting. Adding \
         it together with the `status` field is safe.";
    SCALE_SUBRESOURCE_CHANGED: "scale-subresource-changed", Error,
        "The scale subresource was removed, changed or added.",
        "`kubectl scale` and autoscalers depend on it. Other paths are a warning, and adding it \
         is safe.";
    COLUMN_ADDED: "column-added", Info,
        "A printer column is new.",
        "`kubectl get` shows one more column.";
    COLUMN_REMOVED: "column-removed", Warning,
        "A printer column is gone.",
        "Scripts that read the output of `kubectl get` may break.";
    COLUMN_CHANGED: "column-changed", Warning,
        "A printer column shows something else, or stands elsewhere.",
        "Scripts that read the output of `kubectl get` may break. A new description alone is \
         safe.";
    SELECTABLE_FIELD_ADDED: "selectable-field-added", Info,
        "A field can now be used in field selectors.",
        "Clients may start to select by it.";
    SELECTABLE_FIELD_REMOVED: "selectable-field-removed", Error,
        "A field can no longer be used in field selectors.",
        "Lists and watches that select by it fail.";
    FIELD_ADDED: "field-added", Info,
        "An optional field is new.",
        "A whole new subtree is one finding, which lists its fields. It is a warning if the field \
         has a default and its parent limits which fields may be set.";
    FIELD_REMOVED: "field-removed", Error,
        "A field is gone.",
        "The server prunes it: stored values vanish from reads, and the next write erases them. A \
         whole subtree is one finding. A `remove` step in a listed migration, or a waiver, \
         accepts it.";
    FIELD_MOVED: "field-moved", Error,
        "A field moved or was renamed.",
        "Applied as it is, the CRD erases the values at the old path. `crdsmith migrate plan` \
         writes the migration; once crdsmith.yaml lists it, `generate` keeps both paths until the \
         objects have moved. The JSON has `from` and `to`.";
    FIELD_MOVE_AMBIGUOUS: "field-move-ambiguous", Error,
        "A field is gone, and it is not clear which new field replaces it.",
        "Several new fields fit equally well, or several removed fields fit the same one. The \
         JSON has `from` and `candidates`. A `move` step in a listed migration says which is \
         meant.";
    FIELD_DECLARED: "field-declared", Error,
        "A field that was kept as unknown now has a schema.",
        "Its parent preserved unknown fields, so objects may hold any value under this name. \
         Those that do not fit the new schema are refused.";
    FIELD_UNDECLARED: "field-undeclared", Warning,
        "A field lost its schema, but is still kept as unknown.",
        "Its parent preserves unknown fields, so no data is lost, but the value is no longer \
         checked or defaulted.";
    REQUIRED_ADDED: "required-added", Error,
        "A field is now required.",
        "Objects without it are refused. It is a warning in status, and where the field has a \
         default: the server fills that in first, but client-side validators do not.";
    REQUIRED_REMOVED: "required-removed", Info,
        "A field is no longer required.",
        "Valid objects stay valid. In status it is a warning, because clients may count on the \
         field.";
    TYPE_CHANGED: "type-changed", Error,
        "A field has another type.",
        "Objects with a value of the old type are refused, and stored ones break typed clients. \
         Add a field with a new name, or migrate with `wrapList`, `wrapObject`, `listToMap` or \
         `mapToList`.";
    TYPE_WIDENED: "type-widened", Warning,
        "A field takes more types than before.",
        "Valid objects stay valid, but a typed client built for the old type fails on a value of \
         the new one.";
    NULLABLE_ADDED: "nullable-added", Info,
        "A field may now be null.",
        "A null used to be dropped, and is now kept. That is a warning in status, beside a \
         default, which no longer replaces the null, and beside an enum, which refuses it.";
    NULLABLE_REMOVED: "nullable-removed", Error,
        "A field may no longer be null.",
        "A null is dropped or replaced by the default. In a list, and under server-side apply, it \
         is refused. It is safe beside an enum, which refused the null anyway.";
    DEFAULT_ADDED: "default-added", Warning,
        "A field gained a default.",
        "Defaults apply on read, so stored objects that leave the field out change too.";
    DEFAULT_CHANGED: "default-changed", Warning,
        "A field has another default.",
        "The same manifest now gives another object.";
    DEFAULT_REMOVED: "default-removed", Warning,
        "A field lost its default.",
        "The same manifest now gives an object without the field. If the field is required, the \
         manifest is refused, and this is an error.";
    ENUM_ADDED: "enum-added", Error,
        "A field is now limited to listed values.",
        "Objects with any other value are refused. It is safe if it lists all that the old \
         pattern, bounds or CEL rule allowed.";
    ENUM_REMOVED: "enum-removed", Info,
        "A field is no longer limited to listed values.",
        "Valid objects stay valid. In status it is a warning, because clients may know only the \
         old values.";
    ENUM_VALUE_ADDED: "enum-value-added", Info,
        "An enum has more values.",
        "Valid objects stay valid. In status it is a warning, because clients may know only the \
         old values.";
    ENUM_VALUE_REMOVED: "enum-value-removed", Error,
        "An enum lost values.",
        "Objects with a lost value are refused. A `mapValues` step in a listed migration replaces \
         them. Losing `null` is safe, since the server never takes a null for an enum.";
    BOUND_TIGHTENED: "bound-tightened", Error,
        "A limit on a number, length or size is new or tighter.",
        "This covers minimum, maximum, their exclusive forms, multipleOf, and the limits on \
         length, items and properties. It is safe where the old schema implied the limit, or its \
         format did, as `uint32` does. It is a warning in status.";
    BOUND_LOOSENED: "bound-loosened", Info,
        "A limit on a number, length or size is gone or looser.",
        "Valid objects stay valid.";
    PATTERN_ADDED: "pattern-added", Error,
        "A string must now match a pattern.",
        "Objects with a value that does not match are refused. It is safe where every value of \
         the old enum matches.";
    PATTERN_CHANGED: "pattern-changed", Error,
        "A pattern no longer matches all that it did.",
        "The two patterns are compared as automata, and the witness holds a shortest string that \
         was lost. Where that comparison grows too large, it is a warning.";
    PATTERN_WIDENED: "pattern-widened", Info,
        "A pattern changed, and still matches all that it did.",
        "The two patterns were compared as automata, within the old limits on length. Valid \
         objects stay valid.";
    PATTERN_REMOVED: "pattern-removed", Info,
        "A string need no longer match a pattern.",
        "Valid objects stay valid.";
    FORMAT_CHANGED: "format-changed", Warning,
        "A field's format changed.",
        "A string format that the server checks refuses other values, which is an error. `int32` \
         and `float` are a warning: typed clients enforce them, and so do servers from 1.36 on. \
         So is any narrower integer, such as `uint32` after `uint64`. \
         Dropping a format, or one that the server ignores, is safe, unless a CEL rule may have \
         read the value as a time, a duration or bytes.";
    LIST_TYPE_CHANGED: "list-type-changed", Error,
        "A list switched between atomic, set and map.",
        "A set or map refuses repeated items or keys. Any other switch is a warning, because \
         server-side apply merges the list differently. Spelling out `atomic`, the default, is \
         safe.";
    LIST_KEYS_CHANGED: "list-keys-changed", Error,
        "A map list has other merge keys.",
        "Items that differed only in a dropped key are now duplicates. More keys are a warning, \
         because server-side apply tracks items by their keys.";
    MAP_TYPE_CHANGED: "map-type-changed", Warning,
        "An object switched between granular and atomic.",
        "Server-side apply gives an atomic object one owner, and a granular one an owner per \
         field. Spelling out `granular`, the default, is safe.";
    UNKNOWN_FIELDS_PRUNED: "unknown-fields-pruned", Error,
        "Unknown fields are no longer preserved.",
        "Objects lose every field there that the schema does not name.";
    UNKNOWN_FIELDS_PRESERVED: "unknown-fields-preserved", Info,
        "Unknown fields are now preserved.",
        "Valid objects stay valid. For the whole CRD, as `spec.preserveUnknownFields`, it is an \
         error: the server refuses to turn that on.";
    EMBEDDED_RESOURCE_CHANGED: "embedded-resource-changed", Error,
        "An object became an embedded resource, or stopped being one.",
        "An embedded resource needs a valid `apiVersion` and `kind`, and keeps them and its \
         `metadata` without the schema naming them.";
    JUNCTOR_CHANGED: "junctor-changed", Warning,
        "`allOf`, `anyOf`, `oneOf` or `not` may refuse more.",
        "It is an error once a witness shows an object that is refused.";
    JUNCTOR_LOOSENED: "junctor-loosened", Info,
        "`allOf`, `anyOf`, `oneOf` or `not` refuses less.",
        "The junctor is gone, `allOf` lost a branch, `anyOf` gained one, or a choice gained a \
         member that no old object has.";
    CEL_RULE_ADDED: "cel-rule-added", Warning,
        "A CEL rule is new.",
        "It is an error once a witness shows an object, or an update, that fails it. It is safe \
         if only new fields or new enum values can make it fail.";
    CEL_RULE_CHANGED: "cel-rule-changed", Warning,
        "A CEL rule was edited.",
        "It is an error once a witness shows an object, or an update, that passed the old rule \
         and fails the new one. Spacing is no change. An edit is safe if it only adds an \
         alternative, drops a condition, or tests what held for every old object.";
    CEL_RULE_REMOVED: "cel-rule-removed", Warning,
        "A CEL rule is gone.",
        "Valid objects stay valid, but the controller now meets what the rule refused. Without a \
         rule that reads `oldSelf`, an immutable field can change. It is safe where an enum takes \
         the place of a rule that listed values.";
    CEL_MESSAGE_CHANGED: "cel-message-changed", Info,
        "A CEL rule has another message, reason or field path.",
        "The same objects pass; those that fail are told differently.";
    DESCRIPTION_CHANGED: "description-changed", Info,
        "Descriptions, titles, examples or links changed.",
        "They fold into one finding for each version. The JSON lists the fields under `paths`.";
    CHANGE_UNCLASSIFIED: "change-unclassified", Warning,
        "Something changed that no rule knows.",
        "Nothing is assumed safe, so the finding shows both values for you to judge.";
    DEPRECATION_SKIPPED: "deprecation-skipped", Error,
        "A field is gone that the last release did not call deprecated.",
        "This rule is off until `diff.rules` gives it a level. A field counts as deprecated if its \
         description says so, if a parent's starts a sentence with `Deprecated`, or if its version \
         is deprecated. Without `released`, the old side stands for the release.";
    KUBERNETES_TYPE_UPDATED: "kubernetes-type-updated", Info,
        "Embedded Kubernetes types changed as Kubernetes changed them.",
        "A new release of the Kubernetes libraries changes every copy of a type such as PodSpec. \
         Reports show that as one entry, at the level of its gravest change, and one waiver for \
         this rule accepts it. In JSON each place keeps its own rule, and has `kubernetesType`.";
    RIGHT_GAINED: "right-gained", Info,
        "A role may do more.",
        "Roles are compared by what they allow, so rules that were merged, split or put in another \
         order are no change.";
    SENSITIVE_RIGHT_GAINED: "sensitive-right-gained", Warning,
        "A role gained a wildcard, access to Secrets, or `escalate`, `bind` or `impersonate`.",
        "Each is a way to far more than it names, and whoever upgrades the operator grants it. \
         Name the resources and verbs that the operator needs.";
    RIGHT_LOST: "right-lost", Info,
        "A role may do less.",
        "Requests that need the right get 403, also those of an older operator during the upgrade.";
    WEBHOOK_FAILS_CLOSED: "webhook-fails-closed", Warning,
        "More requests are refused while an admission webhook is down.",
        "A webhook with `failurePolicy: Fail`, the default, is new, was `Ignore`, or is now called \
         for more requests. Its selectors and conditions count as wider when they lose or change a \
         term.";
    WEBHOOK_CHANGED: "webhook-changed", Info,
        "An admission webhook came, went or changed, and blocks no more while it is down.",
        "Webhooks pair by name, and their rules are compared by the requests that they match. \
         Spelling out a default is no change.";
    OBJECT_NOW_REFUSED: "object-now-refused", Error,
        "An object given with `--objects` passes the old CRD and not the new one.",
        "Creating it fails. If it is stored already, the server forgives the value until an \
         update touches it. Faults that the old CRD finds too are left to `crdsmith validate`.";
    OBJECT_LOSES_DATA: "object-loses-data", Error,
        "An object given with `--objects` has a value that the new CRD prunes.",
        "Stored, it loses the value at its next write, also a write of its status or labels.";
    MIGRATION_SKIPS_PHASES: "migration-skips-phases", Error,
        "A migration is listed as open, and the new CRD does not keep the old shape.",
        "Applying that CRD erases stored values. Run `crdsmith generate`, and compare its output.";
    GUARANTEE_LIFTED: "guarantee-lifted", Error,
        "While the CRD holds both shapes, the server cannot check something that it did check.",
        "A migration stays in `expand` as long as its API version lives, so the check would be \
         gone for good. A field that changes its type needs a new name. A rule that cannot read \
         both paths, or a list that stops merging, needs a new API version.";
    OLD_SHAPE_REFUSED: "old-shape-refused", Error,
        "A migration of released API goes to `tombstone`.",
        "An operator's users never run `migrate cluster`, and keep their old manifests. They can \
         no longer edit the field or create objects, and Flux and Argo CD fail. Stay in `expand`. \
         A team that has migrated all its clusters and manifests accepts this with a waiver.";
    OLD_SHAPE_DROPPED: "old-shape-dropped", Error,
        "A migration of released API goes to `done`.",
        "In a cluster that was not migrated, the values at the old path are hidden, and the next \
         write erases them, also after a release in `tombstone`. Stay in `expand`, and drop the \
         path in a new API version. A team that has migrated all its clusters and manifests \
         accepts this with a waiver.";
    OLD_SHAPE_UNREADABLE: "old-shape-unreadable", Warning,
        "The new types cannot read objects that a listed migration has yet to rewrite.",
        "A required field has moved, or a value has changed its type or name. One such object fails \
         a controller's whole list. Wrap its client in `crdsmith_core::migrating_client!`.";
    WAIVER_UNUSED: "waiver-unused", Warning,
        "A waiver in crdsmith.yaml matches no finding.",
        "Once the break has been merged, the waiver has done its job, and could only hide a later \
         one. Remove it. If its CRD is on neither side of a diff of named files, this is only a \
         note.";
}
