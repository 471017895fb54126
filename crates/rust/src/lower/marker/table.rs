//! Every marker, declared once. The reference in docs/reference/markers.md is generated from this table.

use self::Effect::{Envelope, Keyword, Presence};
use self::Kind::{Any, Bool, Choice, Count, Number, Text, Texts, Values};
use self::Syntax::{Flag, Named, One};
use crate::lower::envelope::Setting;

pub const VALIDATION_PREFIX: &str = "kubebuilder:validation:";
pub const ITEMS_PREFIX: &str = "kubebuilder:validation:items:";

/// Markers of other generators that would pass for slips of ours.
pub const OTHER_GENERATORS: &[&str] = &[
    "groupGoName",
    "kubebuilder:ac",
    "kubebuilder:docs-gen",
    "kubebuilder:object",
    "kubebuilder:rbac",
    "kubebuilder:scaffold",
    "kubebuilder:webhook",
    "kubebuilder:webhookconfiguration",
];

#[derive(Debug)]
pub struct Definition {
    pub name: &'static str,
    pub targets: &'static [Target],
    pub syntax: Syntax,
    pub effect: Effect,
    /// What follows the name in a typical use.
    sample: &'static str,
    pub summary: &'static str,
}

impl Definition {
    pub fn example(&self) -> String {
        format!("{}{}", self.name, self.sample)
    }

    /// What follows `items:`, if the marker has that form.
    pub fn name_for_items(&self) -> Option<&'static str> {
        self.name.strip_prefix(VALIDATION_PREFIX).filter(|_| self.targets == VALUE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Field,
    Type,
    /// The root type, or the spec of a kube derive.
    Kind,
    Module,
}

#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    Flag,
    One(Kind),
    Named(&'static [Argument]),
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Bool,
    Count,
    Number,
    Text,
    Texts,
    Choice(&'static [&'static str]),
    /// A scalar, list or map, told apart by its spelling.
    Any,
    Values,
    Json,
    JsonObject,
    JsonString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Sets this keyword to the marker's value.
    Keyword(&'static str, Fits),
    Type,
    IntOrString,
    ListMapKey,
    SortedEnum,
    Rule,
    Immutable,
    /// A rule on how many of some fields are set: its rank among such rules, the comparison, and
    /// the words around the fields in its message.
    FieldCount(u8, &'static str, &'static str, &'static str),
    /// Whether the field is required. The lowest rank wins.
    Presence {
        required: bool,
        rank: u8,
    },
    Schemaless,
    Description,
    Patch,
    Envelope(Setting),
}

/// The values that a keyword is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fits {
    Anything,
    Numbers,
    Strings,
    Lists,
    Objects,
}

const VALUE: &[Target] = &[Target::Field, Target::Type];
const FIELD: &[Target] = &[Target::Field];
const TYPE: &[Target] = &[Target::Type];
const KIND: &[Target] = &[Target::Kind];
const PACKAGE: &[Target] = &[Target::Kind, Target::Module];
const FIELD_OR_PACKAGE: &[Target] = &[Target::Field, Target::Kind, Target::Module];

pub const fn needs(name: &'static str, kind: Kind) -> Argument {
    Argument { name, kind, required: true }
}

pub const fn may(name: &'static str, kind: Kind) -> Argument {
    Argument { name, kind, required: false }
}

const TYPES: Kind = Choice(&["string", "integer", "number", "boolean", "object", "array", ""]);
const LIST_TYPES: Kind = Choice(&["atomic", "set", "map"]);
const MAP_TYPES: Kind = Choice(&["atomic", "granular"]);
const REASONS: Kind = Choice(&[
    "FieldValueInvalid",
    "FieldValueRequired",
    "FieldValueForbidden",
    "FieldValueDuplicate",
]);
const RULE: Syntax = Named(&[
    needs("rule", Text),
    may("message", Text),
    may("messageExpression", Text),
    may("reason", REASONS),
    may("fieldPath", Text),
    may("optionalOldSelf", Bool),
]);
const RESOURCE: Syntax = Named(&[
    may("path", Text),
    may("singular", Text),
    may("shortName", Texts),
    may("categories", Texts),
    may("scope", Choice(&["Namespaced", "Cluster"])),
]);
const COLUMN: Syntax = Named(&[
    needs("name", Text),
    needs("type", Choice(&["string", "integer", "number", "boolean", "date"])),
    needs("JSONPath", Text),
    may("description", Text),
    may("format", Text),
    may("priority", Count),
]);
const SCALE: Syntax =
    Named(&[needs("specpath", Text), needs("statuspath", Text), may("selectorpath", Text)]);

const PRESERVE: Effect = Keyword("x-kubernetes-preserve-unknown-fields", Fits::Anything);
const EMBEDDED: Effect = Keyword("x-kubernetes-embedded-resource", Fits::Anything);
const LIST_TYPE: Effect = Keyword("x-kubernetes-list-type", Fits::Lists);
const MAP_TYPE: Effect = Keyword("x-kubernetes-map-type", Fits::Objects);

macro_rules! definitions {
    ($($name:literal $sample:literal, $targets:expr, $syntax:expr, $effect:expr, $summary:literal;)*) => {
        pub static DEFINITIONS: &[Definition] = &[$(Definition {
            name: $name,
            targets: $targets,
            syntax: $syntax,
            effect: $effect,
            sample: $sample,
            summary: $summary,
        }),*];
    };
}

definitions! {
    "groupName" "=example.com", PACKAGE, One(Text), Envelope(Setting::Group),
        "The API group. It makes a plain struct a kind.";
    "versionName" "=v1", PACKAGE, One(Text), Envelope(Setting::Version),
        "The version. The default is the module's name.";
    "kubebuilder:resource" ":path=caches,shortName=ca;cch,scope=Cluster", KIND, RESOURCE,
        Envelope(Setting::Resource), "Names and scope. `path` is the plural.";
    "kubebuilder:metadata" ":labels=\"team=storage\"", KIND,
        Named(&[may("annotations", Texts), may("labels", Texts)]), Envelope(Setting::Metadata),
        "`key=value` entries for the CRD's own metadata.";
    "kubebuilder:subresource:status" "", KIND, Flag, Envelope(Setting::Status),
        "Turns on the `/status` endpoint.";
    "kubebuilder:subresource:scale" ":specpath=.spec.replicas,statuspath=.status.replicas", KIND,
        SCALE, Envelope(Setting::Scale), "Turns on the `/scale` endpoint.";
    "kubebuilder:printcolumn" ":name=Size,type=integer,JSONPath=`.spec.size`", KIND, COLUMN,
        Envelope(Setting::Column), "Adds a column to `kubectl get`.";
    "kubebuilder:selectablefield" ":JSONPath=.spec.tier", KIND, Named(&[needs("JSONPath", Text)]),
        Envelope(Setting::Selectable), "Lets field selectors name a field.";
    "kubebuilder:storageversion" "", KIND, Flag, Envelope(Setting::Storage),
        "Stores objects in this version.";
    "kubebuilder:unservedversion" "", KIND, Flag, Envelope(Setting::Unserved),
        "Keeps the version in the CRD, but does not serve it.";
    "kubebuilder:deprecatedversion" ":warning=\"use v1\"", KIND, Named(&[may("warning", Text)]),
        Envelope(Setting::Deprecated), "Warns the clients of this version.";
    "kubebuilder:skipversion" "", KIND, Flag, Envelope(Setting::Skip),
        "Leaves the version out of the CRD.";
    "kubebuilder:skip" "", PACKAGE, Flag, Envelope(Setting::Skip),
        "Leaves out the kind, or every kind of the module.";
    "crdsmith:crd" "={\"spec\":{\"names\":{\"listKind\":\"Caches\"}}}", KIND, One(Kind::JsonObject),
        Envelope(Setting::PatchCrd), "Merges JSON into the finished CRD. A null removes a key.";
    "crdsmith:version" "={\"subresources\":null}", KIND, One(Kind::JsonObject),
        Envelope(Setting::PatchVersion), "The same for this version's entry in `spec.versions`.";

    "kubebuilder:validation:Optional" "", FIELD_OR_PACKAGE, Flag,
        Presence { required: false, rank: 0 },
        "The field may be absent. On a kind or module: the default for its fields.";
    "kubebuilder:validation:Required" "", FIELD_OR_PACKAGE, Flag,
        Presence { required: true, rank: 1 },
        "The field must be present. On a kind or module: serde decides, as it does by default.";
    "optional" "", FIELD, Flag, Presence { required: false, rank: 2 }, "The field may be absent.";
    "k8s:optional" "", FIELD, Flag, Presence { required: false, rank: 2 }, "The same.";
    "required" "", FIELD, Flag, Presence { required: true, rank: 3 }, "The field must be present.";
    "k8s:required" "", FIELD, Flag, Presence { required: true, rank: 3 }, "The same.";
    "nullable" "", FIELD, Flag, Keyword("nullable", Fits::Anything), "The field may be null.";
    "kubebuilder:default" "={size: 1, zones: {a, b}}", FIELD, One(Any),
        Keyword("default", Fits::Anything), "The default. `{}` on a list is the empty list.";
    "default" "={\"size\": 1}", FIELD, One(Kind::Json), Keyword("default", Fits::Anything),
        "The default, as JSON. `+kubebuilder:default` wins over it.";
    "kubebuilder:example" "=small", FIELD, One(Any), Keyword("example", Fits::Anything),
        "An example value.";
    "k8s:immutable" "", FIELD, Flag, Effect::Immutable,
        "The value cannot change, nor be removed once it is set.";
    "kubebuilder:validation:Schemaless" "", FIELD, Flag, Effect::Schemaless,
        "Discards the type's schema. The field's doc and markers still apply.";
    "kubebuilder:validation:EmbeddedResource" "", FIELD, Flag, EMBEDDED,
        "The value is a Kubernetes object with `apiVersion`, `kind` and `metadata`.";

    "kubebuilder:validation:Minimum" "=1", VALUE, One(Number), Keyword("minimum", Fits::Numbers),
        "The smallest number.";
    "kubebuilder:validation:Maximum" "=10", VALUE, One(Number), Keyword("maximum", Fits::Numbers),
        "The largest number.";
    "kubebuilder:validation:ExclusiveMinimum" "=true", VALUE, One(Bool),
        Keyword("exclusiveMinimum", Fits::Numbers), "The minimum itself is refused.";
    "kubebuilder:validation:ExclusiveMaximum" "=true", VALUE, One(Bool),
        Keyword("exclusiveMaximum", Fits::Numbers), "The maximum itself is refused.";
    "kubebuilder:validation:MultipleOf" "=2", VALUE, One(Number),
        Keyword("multipleOf", Fits::Numbers), "The number is a multiple of this one.";
    "kubebuilder:validation:MinLength" "=1", VALUE, One(Count),
        Keyword("minLength", Fits::Strings), "The fewest characters.";
    "kubebuilder:validation:MaxLength" "=63", VALUE, One(Count),
        Keyword("maxLength", Fits::Strings), "The most characters.";
    "kubebuilder:validation:Pattern" "=`^[a-z]{1,8}$`", VALUE, One(Text),
        Keyword("pattern", Fits::Strings), "A regular expression, in Go's RE2 syntax.";
    "kubebuilder:validation:MinItems" "=1", VALUE, One(Count), Keyword("minItems", Fits::Lists),
        "The fewest items.";
    "kubebuilder:validation:MaxItems" "=16", VALUE, One(Count), Keyword("maxItems", Fits::Lists),
        "The most items.";
    "kubebuilder:validation:UniqueItems" "=false", VALUE, One(Bool),
        Keyword("uniqueItems", Fits::Lists), "The server refuses `true`; use `+listType=set`.";
    "kubebuilder:validation:MinProperties" "=1", VALUE, One(Count),
        Keyword("minProperties", Fits::Objects), "The fewest keys.";
    "kubebuilder:validation:MaxProperties" "=16", VALUE, One(Count),
        Keyword("maxProperties", Fits::Objects), "The most keys.";
    "kubebuilder:validation:Enum" "=Small;Large", VALUE, One(Values),
        Keyword("enum", Fits::Anything), "The allowed values, in this order.";
    "kubebuilder:validation:Format" "=date-time", VALUE, One(Text),
        Keyword("format", Fits::Anything), "Sets `format`.";
    "kubebuilder:validation:Type" "=string", VALUE, One(TYPES), Effect::Type,
        "Sets `type`, before any other marker applies. `\"\"` removes it.";
    "kubebuilder:validation:XValidation" ":rule=\"self.min <= self.max\",message=\"min is above max\"",
        VALUE, RULE, Effect::Rule, "Adds a CEL rule.";
    "kubebuilder:validation:XIntOrString" "", VALUE, Flag, Effect::IntOrString,
        "The value is an integer or a string.";
    "kubebuilder:validation:XPreserveUnknownFields" "", VALUE, Flag, PRESERVE,
        "The server keeps keys that the schema does not name.";
    "kubebuilder:validation:XEmbeddedResource" "", VALUE, Flag, EMBEDDED,
        "The same as `EmbeddedResource`, also for types.";
    "kubebuilder:pruning:PreserveUnknownFields" "", VALUE, Flag, PRESERVE,
        "The same as `XPreserveUnknownFields`.";
    "listType" "=map", VALUE, One(LIST_TYPES), LIST_TYPE, "How server-side apply merges the list.";
    "k8s:listType" "=map", VALUE, One(LIST_TYPES), LIST_TYPE, "The same.";
    "listMapKey" "=name", VALUE, One(Text), Effect::ListMapKey,
        "A field that identifies an item of a `map` list. It may repeat.";
    "k8s:listMapKey" "=name", VALUE, One(Text), Effect::ListMapKey, "The same.";
    "mapType" "=atomic", VALUE, One(MAP_TYPES), MAP_TYPE, "How server-side apply merges the map.";
    "structType" "=atomic", VALUE, One(MAP_TYPES), MAP_TYPE, "The same for a struct.";
    "kubebuilder:title" "=\"Cache size\"", VALUE, One(Text), Keyword("title", Fits::Anything),
        "Sets `title`.";
    "kubebuilder:externalDocs" ":url=\"https://example.com/cache\"", VALUE,
        Named(&[needs("url", Text), may("description", Text)]),
        Keyword("externalDocs", Fits::Anything), "Links to further documentation.";
    "crdsmith:description" "=\"+1 is text here\\n\"", VALUE, One(Kind::JsonString),
        Effect::Description, "Sets the description verbatim. An empty string removes it.";
    "crdsmith:default" "={\"limit\":null}", VALUE, One(Kind::Json),
        Keyword("default", Fits::Anything), "The same as `+default`, also for types.";
    "crdsmith:example" "={\"limit\":null}", VALUE, One(Kind::Json),
        Keyword("example", Fits::Anything), "An example as JSON, which may hold nulls.";
    "crdsmith:schema" "={\"not\":{\"required\":[\"a\"]},\"format\":null}", VALUE,
        One(Kind::JsonObject), Effect::Patch,
        "Merges JSON into the schema, after everything else. A null removes a keyword.";

    "kubebuilder:validation:AtMostOneOf" "=git;oci", TYPE, One(Texts),
        Effect::FieldCount(0, "<= 1", "at most one", "may"),
        "At most one of these optional fields is set.";
    "kubebuilder:validation:ExactlyOneOf" "=git;oci", TYPE, One(Texts),
        Effect::FieldCount(1, "== 1", "exactly one", "must"), "Exactly one of them is set.";
    "kubebuilder:validation:AtLeastOneOf" "=git;oci", TYPE, One(Texts),
        Effect::FieldCount(2, ">= 1", "at least one", "must"), "At least one of them is set.";
    "k8s:enum" "", TYPE, Flag, Effect::SortedEnum, "Sorts the values of a Rust enum, as Go does.";
}
