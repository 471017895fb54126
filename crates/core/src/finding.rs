//! What every command reports: findings, each under a rule.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::path::FieldPath;
use crate::wording::inert;

/// How much a finding matters. Errors make a command exit with 1.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One kind of finding. The same record feeds `explain`, the rule reference and config checks.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    /// Kebab case, subject first, unique across commands: `field-removed`.
    pub id: &'static str,
    /// The level that its findings have unless something re-levels them.
    pub level: Level,
    /// One line for the rule reference.
    pub summary: &'static str,
    /// Why it matters and what to do.
    pub explanation: &'static str,
}

/// Declares one static per rule, and `RULES`, which lists them.
#[doc(hidden)]
#[macro_export]
macro_rules! rules {
    ($($name:ident: $id:literal, $level:ident, $summary:literal, $explanation:literal;)*) => {
        $(pub static $name: $crate::finding::Rule = $crate::finding::Rule {
            id: $id,
            level: $crate::finding::Level::$level,
            summary: $summary,
            explanation: $explanation,
        };)*
        pub static RULES: &[&$crate::finding::Rule] = &[$(&$name),*];
    };
}
pub use rules;

/// One thing that a command has to say, and where.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "rule_id")]
    pub rule: &'static Rule,
    pub level: Level,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<FieldPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// Preformatted lines, such as a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Further JSON keys that only some rules have, such as `from`, `to` and `witness`.
    #[serde(flatten)]
    pub data: BTreeMap<&'static str, Value>,
}

fn rule_id<S: Serializer>(rule: &&'static Rule, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(rule.id)
}

impl Finding {
    pub fn new(rule: &'static Rule, message: impl Into<String>) -> Self {
        Self {
            rule,
            level: rule.level,
            message: message.into(),
            crd: None,
            version: None,
            path: None,
            file: None,
            line: None,
            column: None,
            help: None,
            detail: None,
            data: BTreeMap::new(),
        }
    }

    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn crd(self, name: impl Into<String>) -> Self {
        Self { crd: Some(name.into()), ..self }
    }

    pub fn version(self, name: impl Into<String>) -> Self {
        Self { version: Some(name.into()), ..self }
    }

    pub fn path(self, path: FieldPath) -> Self {
        Self { path: Some(path), ..self }
    }

    pub fn file(self, file: impl AsRef<Path>) -> Self {
        Self { file: Some(file.as_ref().display().to_string()), ..self }
    }

    pub fn line(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }

    pub fn column(self, column: usize) -> Self {
        Self { column: Some(column), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.data.insert(key, value.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }
}

pub fn has_errors(findings: &[Finding]) -> bool {
    findings.iter().any(Finding::is_error)
}

/// `file:line:column`, as far as they are known.
pub fn file_position(finding: &Finding) -> Option<String> {
    let numbers = [finding.line, finding.line.and(finding.column)].into_iter().flatten();
    Some(numbers.fold(finding.file.clone()?, |text, number| format!("{text}:{number}")))
}

/// CRD, version and field path, as far as they are known.
pub fn subject(finding: &Finding) -> Option<String> {
    let path = finding.path.as_ref().filter(|path| !path.is_root()).map(ToString::to_string);
    let parts = [finding.crd.clone(), finding.version.clone(), path];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

/// Findings that keep a command from doing its job. They are printed in the chosen format, and
/// the exit code is 2.
#[derive(Debug)]
pub struct Failure(pub Vec<Finding>);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for finding in &self.0 {
            let indented = |text: &str| inert(text).replace('\n', "\n    ");
            let Finding { level, rule, message, help, detail, .. } = finding;
            lines.push(format!("{level}[{}]: {}", rule.id, indented(message)));
            let notes = [
                ("-->", file_position(finding)),
                ("at:", subject(finding)),
                ("help:", help.clone()),
            ];
            for (label, text) in notes {
                lines.extend(text.map(|text| format!("  {label} {}", indented(&text))));
            }
            lines.extend(detail.iter().map(|text| format!("    {}", indented(text.trim_end()))));
        }
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Failure {}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Self {
        Self(vec![finding])
    }
}

impl From<Box<Finding>> for Failure {
    fn from(finding: Box<Finding>) -> Self {
        Self::from(*finding)
    }
}
