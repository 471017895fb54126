//! The config's `lint` section.

use std::borrow::{Borrow, Cow};
use std::collections::BTreeMap;
use std::str::FromStr;

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::conventions;
use crate::apiserver::cel::rules::NOT_CHECKED;
use crate::apiserver::validate::rules::{FIELD_NOT_STORED, VALUE_NOT_CHECKED};
use crate::finding::{Finding, Level, Rule};
use crate::path::FieldPath;
use crate::wording::did_you_mean;

/// The server may take what these are about, so its verdict has them as warnings. Yet they do
/// not show that it would take and keep it, so a command fails on them.
static UNSURE: [&Rule; 3] = [&NOT_CHECKED, &VALUE_NOT_CHECKED, &FIELD_NOT_STORED];

/// Which lint rules apply, and at what level.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "LintSettings")]
pub struct Settings {
    /// Switches on the API conventions.
    pub conventions: bool,
    /// Levels by rule id. Giving a convention a level switches it on.
    pub rules: BTreeMap<RuleId, Setting>,
    /// Levels for single fields or CRDs. Where several fit, the last one holds.
    pub overrides: Vec<Override>,
    /// Field names that this project does not want.
    pub forbidden_names: Vec<ForbiddenName>,
}

/// A naming rule of the project's own.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForbiddenName {
    /// A regular expression, matched anywhere in a field's name.
    #[serde(deserialize_with = "pattern")]
    #[schemars(with = "String")]
    pub pattern: Regex,
    /// What to use instead.
    pub help: Option<String>,
}

fn pattern<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// A rule's level at one field and below it, or in one CRD.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "LintOverride")]
pub struct Override {
    /// The default is every rule that is on, except for errors.
    rule: Option<RuleId>,
    /// The field, such as `spec.ratio`. The default is everywhere.
    path: Option<FieldPath>,
    /// The CRD's name, such as `widgets.example.com`. The default is every CRD.
    #[serde(default, deserialize_with = "crd_name")]
    crd: Option<String>,
    /// The default is every version.
    version: Option<String>,
    level: Setting,
}

/// A kind in place of the name would never match.
fn crd_name<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(deserializer)?;
    if name.contains('.') {
        return Ok(Some(name));
    }
    let message = format!("`{name}` is not a CRD's name; write one like `widgets.example.com`");
    Err(serde::de::Error::custom(message))
}

/// A level, or `off`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "LintLevel")]
pub enum Setting {
    Off,
    Info,
    Warning,
    Error,
}

impl Setting {
    fn level(self) -> Option<Level> {
        match self {
            Self::Off => None,
            Self::Info => Some(Level::Info),
            Self::Warning => Some(Level::Warning),
            Self::Error => Some(Level::Error),
        }
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        serde_json::from_value(text.into()).map_err(|_| {
            let hint = did_you_mean(text, ["off", "info", "warning", "error"]);
            format!(
                "`{text}` is not a level; {}",
                hint.as_deref().unwrap_or("use off, info, warning or error")
            )
        })
    }
}

/// A rule's id as the user wrote it. Whoever knows all the rules checks it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct RuleId(pub String);

impl Borrow<str> for RuleId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl JsonSchema for RuleId {
    fn schema_name() -> Cow<'static, str> {
        "RuleId".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": "string",
            "description": "A rule's id, as `crdsmith explain` lists them.",
        })
    }
}

impl Settings {
    /// Each rule id that the settings name, and where.
    pub fn rule_ids(&self) -> impl Iterator<Item = (FieldPath, &str)> {
        let list = |key| FieldPath::root().key(key);
        let levels = self.rules.keys().map(move |id| (list("rules").key(&id.0), &*id.0));
        let overrides = self.overrides.iter().enumerate().filter_map(move |(index, entry)| {
            Some((list("overrides").index(index).key("rule"), &*entry.rule.as_ref()?.0))
        });
        levels.chain(overrides)
    }

    /// Re-levels findings, and drops those that are switched off.
    pub fn apply(&self, findings: Vec<Finding>) -> Vec<Finding> {
        let relevel = |finding: Finding| self.level_of(&finding).map(|level| finding.level(level));
        findings.into_iter().filter_map(relevel).collect()
    }

    /// Whether a convention could be reported anywhere.
    pub(super) fn may_report(&self, convention: &Rule) -> bool {
        let is_named =
            |entry: &Override| entry.rule.as_ref().is_some_and(|id| id.0 == convention.id);
        self.rules.get(convention.id).map_or(self.conventions, |setting| *setting != Setting::Off)
            || self.overrides.iter().any(is_named)
    }

    fn level_of(&self, finding: &Finding) -> Option<Level> {
        let general = match self.rules.get(finding.rule.id) {
            Some(setting) => setting.level(),
            None if !self.conventions && conventions::is_convention(finding.rule) => None,
            None if UNSURE.contains(&finding.rule) => Some(Level::Error),
            None => Some(finding.level),
        };
        let is_minor = general.is_some() && !finding.is_error();
        let names_rule =
            |entry: &Override| entry.rule.as_ref().map_or(is_minor, |id| id.0 == finding.rule.id);
        let entry = self.overrides.iter().rfind(|entry| names_rule(entry) && entry.covers(finding));
        entry.map_or(general, |entry| entry.level.level())
    }
}

impl Override {
    fn covers(&self, finding: &Finding) -> bool {
        let at =
            |path: &FieldPath| path.covers(finding.path.as_ref().unwrap_or(&FieldPath::root()));
        (self.crd.is_none() || self.crd == finding.crd)
            && (self.version.is_none() || self.version == finding.version)
            && self.path.as_ref().is_none_or(at)
    }
}
