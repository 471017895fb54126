//! What the API server holds against an object.

crate::finding::rules! {
    FIELD_UNKNOWN: "field-unknown", Error,
        "An object has a field that its schema lacks.",
        "kubectl and server-side apply refuse the object. Other clients get a warning at most, \
         and the server drops the value. Correct the spelling, or move the field to where the \
         schema has it.";
    FIELD_MISSING: "field-missing", Error,
        "An object lacks a required field.",
        "The field is in its parent's `required` list and has no default. A null counts as \
         absent, unless the field is nullable.";
    FIELD_NOT_STORED: "field-not-stored", Warning,
        "The storage version lacks a field that an object sets.",
        "Without a conversion webhook the server only relabels the object, then prunes it by the \
         storage version's schema. The write succeeds and the value is gone. Add the field to \
         the storage version, or convert with `crdsmith webhook`. `validate` fails on this, \
         unless `--rule` or `lint.rules` gives it a level.";
    VALUE_WRONG_TYPE: "value-wrong-type", Error,
        "A value has another JSON type than its schema says.",
        "kubectl reads YAML 1.1, in which `on`, `no` and `y` are booleans and `1.10` and `0644` \
         are numbers. Quotes keep them text.";
    VALUE_NOT_IN_ENUM: "value-not-in-enum", Error,
        "A value is not one of its schema's `enum`.",
        "Case matters. The server refuses null for an enum even if the field is nullable.";
    VALUE_OUT_OF_RANGE: "value-out-of-range", Error,
        "A number breaks `minimum`, `maximum` or `multipleOf`.",
        "For a whole number the server cuts the fraction off the keyword first. From Kubernetes \
         1.36 the formats `int32`, `int64` and `float` bound a number too.";
    VALUE_TOO_LONG: "value-too-long", Error,
        "A string, list or map is larger than its schema allows.",
        "It breaks `maxLength`, which counts characters, `maxItems` or `maxProperties`.";
    VALUE_TOO_SHORT: "value-too-short", Error,
        "A string, list or map is smaller than its schema allows.",
        "It breaks `minLength`, which counts characters, `minItems` or `minProperties`.";
    VALUE_PATTERN_MISMATCH: "value-pattern-mismatch", Error,
        "A string does not match its schema's `pattern`.",
        "Patterns are Go regular expressions, and match anywhere in the string unless they are \
         anchored with `^` and `$`.";
    VALUE_WRONG_FORMAT: "value-wrong-format", Error,
        "A string is not of its schema's `format`.",
        "The server checks formats such as `date-time`, `duration`, `byte`, `uri` and `ipv4`. The \
         finding shows a value that passes.";
    VALUE_FITS_NO_BRANCH: "value-fits-no-branch", Error,
        "A value breaks `anyOf`, `oneOf` or `not`.",
        "`anyOf` needs at least one of its branches to hold, `oneOf` exactly one, and `not` none. \
         The finding says what stands in the way of each.";
    VALUE_NOT_CHECKED: "value-not-checked", Warning,
        "crdsmith cannot judge a value that the server would.",
        "Its pattern cannot be compiled, or the old object is in another version and only the \
         conversion webhook can convert it. Use `kubectl apply --dry-run=server` for this object. \
         `validate` fails on this, unless `--rule` or `lint.rules` gives it a level.";
    LIST_ITEM_REPEATED: "list-item-repeated", Error,
        "A set holds a value twice, or two items of a map list have the same keys.",
        "Defaults count: two items that both leave out a defaulted key have the same one. An \
         update is spared this check if the old object already fails it anywhere.";
    OBJECT_NOT_APPLICABLE: "object-not-applicable", Error,
        "Server-side apply cannot merge this object.",
        "Before it validates, an apply checks each value's type, and tells list items apart: those \
         of a set have to be scalars, and those of a map list need a key. It needs a name, and no \
         `managedFields`. Correct the object, or write it with a create or an update.";
    METADATA_INVALID: "metadata-invalid", Error,
        "An object's or embedded resource's apiVersion, kind or metadata is not valid.",
        "The server checks names, namespaces, labels, annotations, finalizers and owner \
         references by its own rules, whatever the schema says.";
    SCALE_VALUE_INVALID: "scale-value-invalid", Error,
        "A field that the scale subresource reads has a value that it cannot use.",
        "Replica counts must be whole numbers from 0 to 2147483647, and the label selector must \
         be a string.";
    STATUS_IGNORED: "status-ignored", Info,
        "An object sets a status that the server will ignore.",
        "With the status subresource, only a write to `/status` changes the status. To judge \
         such a write, give `--subresource status`.";
    OBJECT_TOO_LARGE: "object-too-large", Error,
        "An object is over etcd's limit of 1.5 MiB.",
        "A server-side dry run misses this. Split the object, or keep its bulk elsewhere.";
    OBJECT_VERSION_UNSERVED: "object-version-unserved", Error,
        "An object's version is not in its CRD, or is not served.",
        "The server has no endpoint for it. Write the object in a served version; `crdsmith \
         migrate files` can rewrite manifests.";
    OBJECT_VERSION_DEPRECATED: "object-version-deprecated", Warning,
        "An object uses a deprecated version.",
        "The server accepts it with a warning, until a later CRD stops serving the version.";
    OBJECT_KIND_MISSPELLED: "object-kind-misspelled", Error,
        "An object was skipped, but its kind and group are close to those of a known kind.",
        "Objects of kinds that have no CRD among `--crds` are counted and not checked. A slip in \
         `kind` or `apiVersion` would hide an object in that count.";
    OBJECTS_UNMATCHED: "objects-unmatched", Error,
        "No object was checked, or no object has an old self in `--old`.",
        "The run proved less than it seems to. An object is checked if `--crds` has its group \
         and kind, and is an update if `--old` has its group, kind, namespace and name. If \
         all objects are new, this is a warning.";
    OBJECT_CRD_DOUBTFUL: "object-crd-doubtful", Error,
        "The CRD that judged some objects would not install, or is given in two forms.",
        "Verdicts are only as good as the CRD. `crdsmith lint` says what the server refuses in \
         it. Of two CRDs for one kind the later one holds, as it would after `kubectl apply`; \
         that is a warning.";
}
