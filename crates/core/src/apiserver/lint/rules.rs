//! What the API server refuses in a CRD, what users come to regret, and the API conventions.

crate::finding::rules! {
    CRD_NAME_INVALID: "crd-name-invalid", Error,
        "The CRD's name, group or one of `spec.names` is not valid.",
        "`metadata.name` must be the plural, a dot and the group. The group is a lower-case domain \
         with a dot in it. The plural, singular, short names and categories are lower-case DNS \
         labels, and the kind and list kind are such labels in any case.";
    CRD_NAME_TAKEN: "crd-name-taken", Error,
        "Two CRDs of one group claim the same kind, plural, singular or short name.",
        "The server stores both, but never serves the later one: its NamesAccepted condition \
         stays false. Rename one.";
    CRD_METADATA_INVALID: "crd-metadata-invalid", Error,
        "The CRD's own labels, annotations, finalizers or owners are not valid.",
        "A CRD's metadata is held to the same rules as any object's.";
    CRD_APPROVAL_MISSING: "crd-approval-missing", Error,
        "A CRD in a k8s.io or kubernetes.io group lacks the approval annotation.",
        "These groups belong to the Kubernetes project. Use a domain of your own, or set \
         `api-approved.kubernetes.io` to the URL of the approval or to text that starts with \
         `unapproved`.";
    CRD_SCOPE_INVALID: "crd-scope-invalid", Error,
        "`spec.scope` is not `Namespaced` or `Cluster`.",
        "It has no default, and cannot change once the CRD is installed.";
    CRD_VERSIONS_INVALID: "crd-versions-invalid", Error,
        "The list of versions, or one version's name or deprecation warning, is not valid.",
        "Each version needs a schema and a lower-case name of its own, and exactly one is the \
         storage version. A deprecation warning is one line of at most 256 bytes, on a version \
         that is deprecated.";
    CRD_CONVERSION_INVALID: "crd-conversion-invalid", Error,
        "`spec.conversion` is not valid.",
        "The strategy is `None` or `Webhook`. A webhook needs either an https URL or a service, \
         and `v1` or `v1beta1` among its `conversionReviewVersions`.";
    CRD_PRESERVES_UNKNOWN_FIELDS: "crd-preserves-unknown-fields", Error,
        "`spec.preserveUnknownFields` is true.",
        "Only CRDs that were first installed as apiextensions v1beta1 may keep this. Set \
         `x-kubernetes-preserve-unknown-fields: true` on the schema nodes that need it.";
    CRD_TOO_LARGE: "crd-too-large", Error,
        "The CRD is over etcd's limit of 1.5 MiB, or the request limit of 3 MiB.",
        "Etcd holds the CRD as JSON, with the schema only once if all versions have the same. A \
         server-side dry run misses that limit. Descriptions are usually most of the size: cut \
         them with `maxDescLen`, or for one subtree with `descriptions`.";
    PRINTER_COLUMN_INVALID: "printer-column-invalid", Error,
        "A printer column lacks a name, or its type, format or path is not valid.",
        "The type is integer, number, string, boolean or date, and the path starts with a dot.";
    SCALE_PATH_INVALID: "scale-path-invalid", Error,
        "A path of the scale subresource is missing or in the wrong place.",
        "`specReplicasPath` starts with `.spec.`, `statusReplicasPath` with `.status.`, and \
         `labelSelectorPath` with either.";
    SELECTABLE_FIELD_INVALID: "selectable-field-invalid", Error,
        "A selectable field is not one that the server can select by.",
        "A version may have eight. Each is a dotted path to a string, integer or boolean, outside \
         lists and metadata. Versions must all have the same selectable fields if they all have \
         the same schema, and only then.";
    SCHEMA_TYPE_INVALID: "schema-type-invalid", Error,
        "A schema node has no type or an unknown one, or a list has no `items`.",
        "A structural schema gives every field and item one of the types object, array, string, \
         integer, number and boolean. Only `x-kubernetes-int-or-string` and \
         `x-kubernetes-preserve-unknown-fields` stand in for a type. For null, use `nullable`.";
    SCHEMA_KEYWORD_FORBIDDEN: "schema-keyword-forbidden", Error,
        "A schema uses a JSON Schema keyword, or a pair of keywords, that CRDs do not allow.",
        "These are `$ref`, `$schema`, `id`, `definitions`, `dependencies`, `patternProperties`, \
         `additionalItems`, `uniqueItems: true`, a list as `items`, `additionalProperties` beside \
         `properties`, and `x-kubernetes-preserve-unknown-fields` as false or beside \
         `x-kubernetes-int-or-string`.";
    SCHEMA_ROOT_INVALID: "schema-root-invalid", Error,
        "The root of a schema has a keyword that is not allowed there.",
        "The root is an object that is not nullable and not a map. With the status subresource it \
         also cannot have junctors, `enum`, `default` or bounds on its properties, since the \
         status is then checked apart. Put these under `spec`, or use a CEL rule.";
    SCHEMA_RESOURCE_INVALID: "schema-resource-invalid", Error,
        "The apiVersion, kind or metadata of the root or an embedded resource is declared wrongly.",
        "`apiVersion` and `kind` are strings and `metadata` is an object. At the root, `metadata` \
         may constrain only `name` and `generateName`, and none of them may have a default. An \
         embedded resource is an object with properties or preserved unknown fields.";
    SCHEMA_JUNCTOR_INVALID: "schema-junctor-invalid", Error,
        "A branch of `allOf`, `anyOf`, `oneOf` or `not` does more than constrain values.",
        "Types, defaults, descriptions, `nullable` and `x-kubernetes-*` keywords belong outside \
         the junctor, on the field itself. A field that a junctor of the root names must be \
         declared outside it too.";
    SCHEMA_LIST_TYPE_INVALID: "schema-list-type-invalid", Error,
        "A list type, its keys, or a map type does not fit its schema.",
        "A list is `atomic`, a `set` of scalars or atomic items, or a `map` of objects. A map \
         list's keys are scalar properties that are required or have a default. Neither items nor \
         keys may be nullable. An object's map type is `atomic` or `granular`.";
    SCHEMA_PATTERN_INVALID: "schema-pattern-invalid", Error,
        "A pattern is not a Go regular expression.",
        "Go's RE2 syntax has no lookahead, lookbehind or back references, and repeats at most \
         1000 times. Use a CEL rule for what it cannot say.";
    SCHEMA_DEFAULT_INVALID: "schema-default-invalid", Error,
        "A default fails its own schema.",
        "The server checks each default, CEL rules included, as it is written: the defaults of its \
         fields are not filled in first, and it may have no unknown fields.";

    CRD_TOO_LARGE_TO_APPLY: "crd-too-large-to-apply", Warning,
        "The CRD is too large for client-side `kubectl apply`.",
        "Client-side apply copies the CRD into an annotation, and annotations hold 256 KiB. \
         Install it with `kubectl apply --server-side`, or cut descriptions with `maxDescLen`.";
    CRD_KEY_UNKNOWN: "crd-key-unknown", Warning,
        "The CRD has a key that the server does not know.",
        "The server drops it, so a keyword such as `const` checks nothing. kubectl asks for strict \
         validation, and then the server refuses the CRD.";
    CRD_KEY_EMPTY: "crd-key-empty", Warning,
        "The CRD has a key whose value says nothing, such as `required: []`.",
        "The server drops it, so the installed CRD never equals the file, and Argo CD can show a \
         difference for ever. Remove the key. `generate` writes one only under `zeroValues`.";
    YAML_NOT_PORTABLE: "yaml-not-portable", Warning,
        "A value is a bare `=` or `<<`, which PyYAML cannot load.",
        "kubectl and helm read it as text. Ansible and other Python tools refuse the whole file. \
         Quote it in a file that you write. `generate` and `fmt` write it bare, as controller-gen \
         does; an output whose name ends in `.json` loads everywhere.";
    PRINTER_COLUMN_EMPTY: "printer-column-empty", Warning,
        "A printer column's path points at no field, or at one of another type.",
        "The server accepts the column and `kubectl get` shows nothing in it. This happens when a \
         field moves and the column stays behind.";
    SCALE_PATH_DANGLING: "scale-path-dangling", Warning,
        "A path of the scale subresource points at no field, or at one of the wrong type.",
        "The server accepts the CRD, and `kubectl scale` and autoscalers then fail or have no \
         effect.";
    SCHEMA_FORMAT_UNKNOWN: "schema-format-unknown", Warning,
        "A format is not one that the server checks.",
        "The server ignores it, and newer releases warn at each apply. Say the same with a pattern \
         or with `minimum` and `maximum`.";
    SCHEMA_DEFAULT_UNREACHED: "schema-default-unreached", Warning,
        "Fields have defaults, but their optional parent has none.",
        "The server creates no parent for the sake of a child's default, so an object that leaves \
         out the parent gets none of them. Give the parent `default: {}`. Parents with required \
         fields are not reported, since leaving those out is a choice.";
    SCHEMA_CONTENT_PRUNED: "schema-content-pruned", Warning,
        "An object has no declared fields, so all of its content is pruned.",
        "`type: object` alone keeps nothing, and `additionalProperties: true` keeps only values \
         that are not objects. Declare the fields, or set `x-kubernetes-preserve-unknown-fields`.";
    SCHEMA_UNSATISFIABLE: "schema-unsatisfiable", Warning,
        "A schema refuses values that it seems to allow.",
        "A required field is not declared and so is pruned first, `status` is required although \
         its subresource drops it from new objects, a lower bound is above the upper one, or a \
         bound or factor does not survive the server's conversion to the field's format.";
    CEL_READ_UNGUARDED: "cel-read-unguarded", Warning,
        "A CEL rule reads an optional field without `has()`.",
        "For an object that leaves the field out, the rule ends in `no such key`, and the server \
         refuses the object. Test `has(self.field)` first, or write `self.?field.orValue(...)`. \
         `diff` reports the reads that a change brings.";
    CEL_RULE_REPEATED: "cel-rule-repeated", Warning,
        "A node has the same CEL rule twice, so server-side apply refuses the CRD.",
        "`x-kubernetes-validations` is keyed by `rule`, whatever the messages. `kubectl create` \
         takes the CRD, but Flux and Helm 4 cannot install it. Remove one entry. `generate` writes \
         such a rule once.";
    SET_NOT_APPLICABLE: "set-not-applicable", Warning,
        "A set's items are objects or lists, which server-side apply cannot merge.",
        "The server installs the CRD, and then refuses every server-side apply of an object with \
         an item in that list. Make it a map list with keys, or an atomic list.";
    CONDITIONS_NOT_MAP_LIST: "conditions-not-map-list", Warning,
        "A status's conditions are not a map list keyed by `type`.",
        "Under server-side apply an atomic list has one owner, so two controllers overwrite each \
         other's conditions. Set `+listType=map` and `+listMapKey=type`.";
    FIELD_NAME_FORBIDDEN: "field-name-forbidden", Warning,
        "A field's name matches one of the config's `lint.forbiddenNames`.",
        "Each entry has a regular expression, and may have help text that says what to use \
         instead.";

    FIELD_IS_FLOAT: "field-is-float", Warning,
        "Convention: no floating-point fields.",
        "Floats do not round-trip alike in all languages. Use an integer in a smaller unit, or a \
         quantity. An entry of `lint.overrides` allows a single field.";
    FIELD_IS_BOOLEAN: "field-is-boolean", Warning,
        "Convention: no boolean fields.",
        "Two choices tend to become three. A string enum can grow, and says what each choice \
         means.";
    FIELD_IS_MAP: "field-is-map", Warning,
        "Convention: no maps, except of strings.",
        "A list of named objects can validate, document and default its key.";
    FIELD_IS_NULLABLE: "field-is-nullable", Warning,
        "Convention: no nullable fields.",
        "A merge patch cannot tell null from removal, and most clients cannot tell it from \
         absence.";
    FIELD_IS_DURATION: "field-is-duration", Warning,
        "Convention: no duration strings.",
        "Every client would need Go's parser. Use an integer with the unit in its name.";
    FIELD_REQUIRED_WITH_DEFAULT: "field-required-with-default", Warning,
        "Convention: a field is required or has a default, not both.",
        "The default always satisfies the requirement, so the schema misleads readers and clients.";
    FIELD_NAME_NOT_CAMEL_CASE: "field-name-not-camel-case", Warning,
        "Convention: field names are in lower camel case.",
        "In Rust, put `#[serde(rename_all = \"camelCase\")]` on the struct.";
    FIELD_NAME_PHASE: "field-name-phase", Warning,
        "Convention: no phase fields.",
        "A new phase breaks every client that switches on it. Use conditions.";
    FIELD_NAME_REFERENCE: "field-name-reference", Warning,
        "Convention: names say `Ref`, not `Reference`.",
        "Kubernetes' own APIs write `secretRef` and `parentRefs`.";
    FIELD_NAME_TIMESTAMP: "field-name-timestamp", Warning,
        "Convention: names say `Time`, not `Timestamp`.",
        "Kubernetes' own APIs write `startTime` and `lastTransitionTime`.";
    INTEGER_SIZE_UNCLEAR: "integer-size-unclear", Warning,
        "Convention: integers have the format `int32` or `int64`.",
        "Generated clients need the width, and not all languages have unsigned integers.";
    SIZE_MAXIMUM_MISSING: "size-maximum-missing", Warning,
        "Convention: strings, lists and maps have a maximum size.",
        "A bound cannot be added later without breaking users, and CEL rules are priced by it.";
    SIZE_MINIMUM_MISSING: "size-minimum-missing", Warning,
        "Convention: strings, lists, maps and objects say whether they may be empty.",
        "Set a minimum size, even 0, or for an object a required field, so that empty and absent \
         do not become two spellings of one thing by accident.";
    LIST_TYPE_MISSING: "list-type-missing", Warning,
        "Convention: every list has a list type.",
        "Without one, server-side apply treats the list as atomic. Choose `atomic`, `set` or \
         `map`.";
    LIST_ITEM_ALL_OPTIONAL: "list-item-all-optional", Warning,
        "Convention: a list's objects have at least one required field.",
        "Otherwise a stray dash in YAML splits one item into two valid ones with another meaning.";
    CONDITIONS_NONSTANDARD: "conditions-nonstandard", Warning,
        "Convention: conditions have the shape of `metav1.Condition`.",
        "Tools rely on a required `type`, `status`, `reason`, `message` and `lastTransitionTime`.";
    STATUS_FIELD_REQUIRED: "status-field-required", Warning,
        "Convention: the status and its own fields are optional.",
        "Controllers fill in the status bit by bit, and each may own only a part of it.";
    STATUS_SUBRESOURCE_MISMATCH: "status-subresource-mismatch", Warning,
        "Convention: a status field and the status subresource go together.",
        "Without the subresource, users' writes overwrite the status and each status write bumps \
         the generation. Without the field, the subresource keeps nothing.";
}
