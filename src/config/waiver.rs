//! An entry of `waivers`.

use std::fmt;

use crdsmith_core::model::Crd;
use crdsmith_core::path::{FieldPath, Segment};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// An intended break that `diff` accepts.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map with `rule`, `crd` and `reason`")]
pub struct Waiver {
    /// The id of a `diff` rule, such as `field-removed`.
    pub rule: String,
    /// A CRD's name or kind, `*.GROUP`, `*` for all, or a list of these. A role or a webhook
    /// configuration is `Kind/name`.
    pub crd: CrdNames,
    /// The default is every version.
    pub version: Option<String>,
    /// The field, and all below it. `**` stands for any number of steps. The default is the whole CRD.
    #[schemars(with = "Option<String>")]
    pub path: Option<PathPattern>,
    /// The ids of the findings that it accepts, as a report offers them. The default is all that
    /// fit the other keys, later ones too.
    pub only: Option<Vec<String>>,
    /// Why the break is acceptable. Reports show it.
    #[serde(deserialize_with = "reason")]
    pub reason: String,
}

fn reason<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let reason = Option::<String>::deserialize(deserializer)?.unwrap_or_default();
    match reason.trim() {
        "" => Err(D::Error::custom("a waiver needs a `reason`; say why the break is acceptable")),
        reason => Ok(reason.to_owned()),
    }
}

#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a CRD's name or kind, or a list of them")]
pub enum CrdNames {
    One(String),
    Several(Vec<String>),
}

impl CrdNames {
    fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    pub fn include(&self, crd: &Crd) -> bool {
        self.include_name(crd.name()) || self.all().iter().any(|name| crd.is_called(name))
    }

    /// For a whole name, which may also be that of a role: `ClusterRole/manager-role`.
    pub fn include_name(&self, whole: &str) -> bool {
        let fits = |name: &String| name.strip_prefix('*').is_some_and(|end| whole.ends_with(end));
        self.all().iter().any(|name| name == whole || fits(name))
    }
}

impl fmt::Display for CrdNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.all().join(", "))
    }
}

/// A field path in which `**` stands for any number of steps.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern {
    /// The stretches before, between and after the `**`.
    parts: Vec<FieldPath>,
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let part = |part: &str| match part.strip_suffix('.').unwrap_or(part) {
            "" => Ok(FieldPath::root()),
            part => part.parse(),
        };
        let parts = match text.parse() {
            Ok(path) => vec![path],
            Err(_) if text.contains("**") => {
                text.split("**").map(part).collect::<Result<_, _>>()?
            }
            Err(problem) => return Err(problem),
        };
        Ok(Self { parts })
    }
}

impl PathPattern {
    /// The path, if there is no `**` in it.
    pub fn exact(&self) -> Option<&FieldPath> {
        self.parts.first().filter(|_| self.parts.len() == 1)
    }

    /// Whether `path` is at or below a field that fits.
    pub fn covers(&self, path: &FieldPath) -> bool {
        let mut rest: &[Segment] = path.segments();
        self.parts.iter().enumerate().all(|(index, part)| {
            let last_start = if index == 0 { 0 } else { rest.len() };
            let start = (0..=last_start).find(|start| part.covers(&rest[*start..].into()));
            start.map(|start| rest = &rest[start + part.segments().len()..]).is_some()
        })
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.exact() {
            return path.fmt(f);
        }
        let part = |part: &FieldPath| if part.is_root() { String::new() } else { part.to_string() };
        f.write_str(self.parts.iter().map(part).collect::<Vec<_>>().join(".**.").trim_matches('.'))
    }
}
