//! The rules of this module.

crdsmith_core::finding::rules! {
    MARKER_UNKNOWN: "marker-unknown", Error,
        "A marker's name is mistyped.",
        "A doc line starts with `+kubebuilder:` or `+crdsmith:`, or is close to a known marker, but \
         no marker has that name. Ignoring it would ship a CRD without the constraint. Correct the \
         name; docs/reference/markers.md lists them all.";
    MARKER_WITHOUT_PLUS: "marker-without-plus", Warning,
        "A comment line would be a marker, if it started with `+`.",
        "It changes nothing, and in a doc comment it ends up in the description. Add the `+`, or \
         put the line in backticks if it is prose. On a type or field, `generate` fails on this \
         unless the config gives it a level.";
    MARKER_INVALID: "marker-invalid", Error,
        "A marker's arguments cannot be read.",
        "Arguments are spelled as in Go. Text that holds `,`, `;`, `:` or `}` needs double quotes \
         or backticks, lists are `a;b` or `{a,b}`, and maps are `{key: value}`.";
    MARKER_MISPLACED: "marker-misplaced", Error,
        "A marker stands where it means nothing.",
        "Each marker belongs on a field, a type, the kind's root type or a module, and has to be in \
         a doc comment (`///`). Move it to the place that the message names.";
    MARKER_INEFFECTIVE: "marker-ineffective", Error,
        "A marker would have no effect.",
        "The marker does not fit the value (a length on a number), names a field that is not there, \
         contradicts another marker or attribute, or stands on something that serde skips. Correct \
         or remove it.";
    MARKER_OVERRIDDEN: "marker-overridden", Warning,
        "Another marker takes precedence.",
        "Two markers say different things, and controller-gen's order of precedence decides: a \
         type's `Enum` beats its field's, `+kubebuilder:default` beats `+default`, and `Optional` \
         beats `Required`. Remove the one that loses.";
    MARKER_UNREAD: "marker-unread", Warning,
        "A marker on a module reaches no type.",
        "A module's markers are read from its `//!` comment, for the types that it declares itself. \
         One on `mod name;`, in a parent module or in a plain `//` comment changes no CRD. Move it \
         to the type, or to the `//!` comment of the type's own module.";
    ROOT_INVALID: "root-invalid", Error,
        "A listed type is not a kind.",
        "A root type either comes from `#[derive(CustomResource)]`, or is a struct with \
         `+groupName=...` in its doc comment and a version from `+versionName=...` or its module.";
    TYPE_UNSUPPORTED: "type-unsupported", Error,
        "A type has no structural schema.",
        "A CRD's schema cannot describe what serde writes for this type. Change the type as the \
         message suggests, or mark the field `+kubebuilder:validation:Schemaless` and \
         `+kubebuilder:pruning:PreserveUnknownFields` to store it unchecked.";
    TYPE_TOO_LARGE: "type-too-large", Error,
        "A schema grows beyond any size that a server stores.",
        "A CRD has no references, so every use of a type repeats its schema. Mark a field that \
         holds the large part `+kubebuilder:validation:Schemaless` and \
         `+kubebuilder:pruning:PreserveUnknownFields`.";
    TYPE_RECURSIVE: "type-recursive", Warning,
        "A recursive type is checked only down to its first repetition.",
        "A CRD has no references, so the schema stops where the type contains itself. The server \
         keeps what lies below, but does not check it. `+kubebuilder:pruning:PreserveUnknownFields` \
         on the field says that this is intended.";
    TYPE_UNCHECKED: "type-unchecked", Warning,
        "The server accepts values that the type cannot read.",
        "The schema is wider than the Rust type, because a structural schema cannot say more or a \
         marker widened it. One stored object that serde cannot read fails every typed list of its \
         kind. Narrow it as the message suggests, or make the controller tolerate such objects.";
    INTEGER_UNBOUNDED: "integer-unbounded", Warning,
        "The server stores numbers that a 32-bit field cannot read.",
        "One stored object that serde cannot read fails every typed list of its kind. The server \
         bounds an `i32` only from Kubernetes 1.36, and an `IntOrString` never. Set `Minimum` and \
         `Maximum`, or set `kubeVersion` if all clusters are that new. For a `u32` under \
         `profile: kube`, take on `integer-bounds`.";
    ATTRIBUTE_INEFFECTIVE: "attribute-ineffective", Warning,
        "A schemars attribute checks nothing.",
        "schemars drops `length`, `range`, `pattern`, `contains` and `inner` without a word where \
         the value is of another sort, such as `length` on a map, or is a named type that it does \
         not inline. Use a marker, or add `#[schemars(inline)]` to the type.";
    VARIANT_RULE_LOST: "variant-rule-lost", Warning,
        "A CEL rule inside an enum is not enforced there.",
        "The server runs no rule in or below a value that can have several JSON types, and a rule \
         on a field that variants share cannot be tied to one of them. Tag the enum externally or \
         internally, with named fields of their own.";
    VARIANT_FIELD_CLASH: "variant-field-clash", Error,
        "Two variants give one field different types.",
        "The variants of an internally tagged enum share one object in the schema, so a field name \
         has one type. Rename one of the fields, or use `#[serde(tag, content)]`.";
    KUBE_CRD_UNUSABLE: "kube-crd-unusable", Error,
        "kube's `crd()` gives no CRD that a server accepts.",
        "`profile: kube` writes what the derive's `crd()` means. For this type `crd()` panics, or the \
         server refuses its result. Add the improvements that the message names to the source. If \
         your own code corrects `crd()`, list that code under `functions` instead.";
    KUBE_RELEASE_UNKNOWN: "kube-release-unknown", Warning,
        "The crate's kube is newer than those that `profile: kube` was compared with.",
        "The schema is that of the newest known release, which the crate's `crd()` may no longer \
         give. Upgrade crdsmith, or run `crdsmith diff` on what `crd()` prints.";
    FLOAT_FORBIDDEN: "float-forbidden", Error,
        "A float is used although `allowDangerousTypes` is false.",
        "Floats do not round-trip alike in every client. Use an integer, a string or a Quantity, or \
         remove `allowDangerousTypes: false` from the source.";
    ENUM_WRITES_NULL: "enum-writes-null", Warning,
        "An optional enum is written as null, which the server refuses.",
        "The server refuses null for a schema with `enum` even when it is nullable, so server-side \
         apply of `None` fails. Add `#[serde(skip_serializing_if = \"Option::is_none\")]`.";
    DEFAULT_HIDDEN: "default-hidden", Warning,
        "A default is missing from the schema because serde skips it.",
        "schemars leaves out a default that `skip_serializing_if` would skip, so other clients do \
         not see it. State it with `+kubebuilder:default=...`, or drop the skip.";
    DEFAULT_REPLACES_ZERO: "default-replaces-zero", Warning,
        "A written false, zero or empty string reads back as the default.",
        "serde leaves the field out at its zero value, and the server fills in the default for a \
         missing field. Remove `skip_serializing_if`, or make the field an `Option`. \
         `generate` fails on this unless the config gives it a level.";
    SERIALIZER_UNDESCRIBED: "serializer-undescribed", Warning,
        "A custom serializer may write what the schema refuses.",
        "schemars cannot see what `#[serde(serialize_with)]` or `#[serde(with)]` writes. Say it \
         with `#[schemars(with)]`, `#[schemars(schema_with)]` or `+kubebuilder:validation:Type`.";
    FIELD_PRUNED: "field-pruned", Warning,
        "serde writes a field that the schema leaves out.",
        "The server prunes a field with `#[schemars(skip)]`, and server-side apply refuses it. \
         Remove the attribute, use `#[serde(skip)]`, or have the struct preserve unknown fields. \
         `generate` fails on this unless the config gives it a level.";
    NAME_DIFFERS: "name-differs", Warning,
        "The schema and serde name a field or variant differently.",
        "Only the schema follows `#[schemars(rename)]` and `#[schemars(rename_all)]`, so the server \
         prunes or refuses what serde writes. Rename with `#[serde]`, which both follow. \
         `generate` fails on this unless the config gives it a level.";
}

/// The rules that are about a marker itself, whichever kind uses its type.
pub(super) static ABOUT_MARKERS: [&crdsmith_core::finding::Rule; 6] = [
    &MARKER_UNKNOWN,
    &MARKER_INVALID,
    &MARKER_MISPLACED,
    &MARKER_INEFFECTIVE,
    &MARKER_OVERRIDDEN,
    &MARKER_UNREAD,
];
