//! Which objects a migration is for.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Direction;
use crate::model::{Crd, split_api_version};

/// A migration's `target`. The default is `any`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// `None` matches every group, and the empty string the core group.
    pub group: Option<String>,
    /// Empty only for `any`.
    pub kinds: Vec<String>,
    /// `None` matches every version.
    pub version: Option<String>,
    /// Set only together with `version`.
    pub to_version: Option<String>,
    /// Set only together with `group`. Such a migration is for files alone.
    pub to_group: Option<String>,
    /// The kinds that another document of the file leads to the same version, before or after.
    pub(super) begun_earlier: Vec<String>,
    pub(super) finished_later: Vec<String>,
}

impl Target {
    /// Whether migrated objects have another `apiVersion`.
    pub fn is_across(&self) -> bool {
        self.to_version.is_some() || self.to_group.is_some()
    }

    /// Whether both lead from one `apiVersion` to the same other.
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        let ends = |one: &Self| {
            [&one.group, &one.version, &one.to_group, &one.to_version].map(Clone::clone)
        };
        self.is_across() && ends(self) == ends(earlier)
    }

    /// Like `has_kind`, for objects before or after the migration.
    pub fn concerns(&self, group: &str, kind: &str) -> bool {
        self.has_kind(group, kind)
            || (self.to_group.as_deref() == Some(group) && self.kinds.iter().any(|one| one == kind))
    }

    pub fn is_any(&self) -> bool {
        self.kinds.is_empty()
    }

    pub fn has_kind(&self, group: &str, kind: &str) -> bool {
        self.is_any()
            || (self.group.as_ref().is_none_or(|wanted| wanted == group)
                && self.kinds.iter().any(|wanted| wanted == kind))
    }

    /// Whether the target names this CRD's kind. `any` names none, nor does a change of group.
    pub fn names(&self, crd: &Crd) -> bool {
        !self.is_any()
            && self.to_group.is_none()
            && self.has_kind(&crd.spec.group, &crd.spec.names.kind)
    }

    /// Whether the target covers objects of this version before they are migrated.
    pub fn has_version(&self, version: &str) -> bool {
        self.version.as_ref().is_none_or(|wanted| wanted == version)
    }

    /// Whether a run in `direction` starts from this object's kind and version.
    pub fn matches(&self, object: &Value, direction: Direction) -> bool {
        let kind = object["kind"].as_str().unwrap_or_default();
        // Among many migrations, most are for other kinds.
        if !self.is_any() && self.kinds.iter().all(|wanted| wanted != kind) {
            return false;
        }
        let (group, version) = group_and_version(object);
        let group = match &self.to_group {
            Some(newer) if direction != Direction::Forward && newer != group => return false,
            Some(_) if direction != Direction::Forward => self.group.as_deref().unwrap_or_default(),
            _ => group,
        };
        self.has_kind(group, kind)
            && match &self.to_version {
                Some(newer) if direction != Direction::Forward => newer == version,
                _ => self.has_version(version),
            }
    }

    /// Whether the object seems meant, though its kind is spelled otherwise or it has no version.
    pub fn nearly_matches(&self, object: &Value) -> bool {
        let (group, kind) =
            (group_and_version(object).0, object["kind"].as_str().unwrap_or_default());
        let is_alike = |a: &str, b: &str| a.eq_ignore_ascii_case(b);
        let lacks_version =
            object["apiVersion"].is_null() && !self.matches(object, Direction::Forward);
        let is_respelled = !self.has_kind(group, kind)
            && self.group.as_ref().is_none_or(|wanted| is_alike(wanted, group));
        self.kinds.iter().any(|wanted| is_alike(wanted, kind)) && (lacks_version || is_respelled)
    }

    /// The `apiVersion` that a run across versions gives the object.
    pub fn api_version_after(&self, object: &Value, direction: Direction) -> Option<String> {
        let (group, version, elsewhere) = match direction {
            Direction::Forward => (&self.to_group, &self.to_version, &self.finished_later),
            _ => (&self.group, &self.version, &self.begun_earlier),
        };
        if !self.is_across() || elsewhere.iter().any(|kind| object["kind"] == **kind) {
            return None;
        }
        let own = group_and_version(object);
        let version = version.as_deref().unwrap_or(own.1);
        Some(match group.as_deref().unwrap_or(own.0) {
            "" => version.to_owned(),
            group => format!("{group}/{version}"),
        })
    }
}

fn group_and_version(object: &Value) -> (&str, &str) {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    split_api_version(api_version)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_any() {
            return f.write_str("any document");
        }
        let parts = [&self.group, &self.version].into_iter().flatten().map(String::as_str);
        let api_version = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        f.write_str(format!("{api_version} {}", self.kinds.join(", ")).trim_start())
    }
}

/// The objects to migrate.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kinds {
    /// The API group; "" is the core group. Without it, every group matches.
    group: Option<String>,
    /// One kind, or a list of them.
    kind: Names,
    /// Without it, every version matches.
    version: Option<String>,
    /// Makes this a migration from `version` to another version.
    to_version: Option<String>,
    /// Moves manifests from `group` to another group. A cluster cannot do that.
    to_group: Option<String>,
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> Visitor<'de> for Forms {
            type Value = Target;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`any`, or a mapping with `group`, `kind` and `version`")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Target, E> {
                let any = (text == "any").then(Target::default);
                any.ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Target, A::Error> {
                let Kinds { group, kind, version, to_version, to_group } =
                    Kinds::deserialize(MapAccessDeserializer::new(map))?;
                let problem = if kind.0.is_empty() {
                    "`kind` is empty; name a kind, or write `target: any`"
                } else if to_version.is_some() && (version.is_none() || version == to_version) {
                    "`toVersion` needs a different `version` to start from"
                } else if to_group.is_some() && (group.is_none() || group == to_group) {
                    "`toGroup` needs a different `group` to start from"
                } else if [&group, &version, &to_group, &to_version]
                    .into_iter()
                    .flatten()
                    .any(|text| text.contains('/'))
                {
                    "write the two halves of an apiVersion apart, as `group` and `version`"
                } else {
                    let kinds = kind.0;
                    return Ok(Target {
                        group,
                        kinds,
                        version,
                        to_version,
                        to_group,
                        ..Target::default()
                    });
                };
                Err(A::Error::custom(problem))
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

impl JsonSchema for Target {
    fn schema_name() -> Cow<'static, str> {
        "Target".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [
            {"const": "any", "description": "Every document, for files such as Helm values."},
            generator.subschema_for::<Kinds>(),
        ]})
    }
}

/// One name, or a list of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> Visitor<'de> for Forms {
            type Value = Names;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name or a list of names")
            }

            fn visit_str<E>(self, name: &str) -> Result<Names, E> {
                Ok(Names(vec![name.to_owned()]))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Names, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(seq)).map(Names)
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

impl JsonSchema for Names {
    fn schema_name() -> Cow<'static, str> {
        "Names".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}
