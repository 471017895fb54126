//! A comment line that holds an RBAC or webhook marker, and the reading of its arguments.

use std::path::PathBuf;

use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_rust::lower::marker::{Argument, named_arguments};
use crdsmith_rust::lower::rules::{
    MARKER_INVALID, MARKER_OVERRIDDEN, MARKER_UNKNOWN, MARKER_WITHOUT_PLUS,
};
use serde::de::DeserializeOwned;

pub const RBAC: &str = "kubebuilder:rbac";
pub const WEBHOOK: &str = "kubebuilder:webhook";
pub const WEBHOOK_CONFIGURATION: &str = "kubebuilder:webhookconfiguration";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generator {
    Rbac,
    Webhooks,
}

impl Generator {
    /// The generator that the text after a `+` is meant for, even if its name is mistyped.
    pub fn of(text: &str) -> Option<Self> {
        Some(if intended_name(text)? == RBAC { Self::Rbac } else { Self::Webhooks })
    }

    /// Rules out most files, such as those with only schema markers, before comments are looked for.
    pub fn may_be_in(source: &str) -> bool {
        let mut after_plus = source.split('+').skip(1).filter_map(|rest| rest.lines().next());
        source.contains(RBAC)
            || source.contains(WEBHOOK)
            || after_plus.any(|text| intended_name(text.trim_end()).is_some())
    }

    /// Whether `text` starts with the exact name of a marker and with its first argument.
    pub fn starts_marker(text: &str) -> bool {
        let word = text.split_whitespace().next().unwrap_or_default();
        intended_name(word) == Some(name(word)) && word.contains('=')
    }

    pub fn marker(self) -> &'static str {
        match self {
            Self::Rbac => RBAC,
            Self::Webhooks => WEBHOOK,
        }
    }

    pub fn sample_output(self) -> &'static str {
        match self {
            Self::Rbac => "rbac: config/rbac/role.yaml",
            Self::Webhooks => "webhooks: config/webhook/manifests.yaml",
        }
    }
}

/// The first two words of the marker, with the colon between them.
fn name(text: &str) -> &str {
    let mut ends = text.match_indices(|c: char| !c.is_alphanumeric());
    &text[..ends.nth(1).map_or(text.len(), |(end, _)| end)]
}

fn intended_name(text: &str) -> Option<&'static str> {
    let name = name(text).to_lowercase();
    let length = name.chars().count();
    let is_near =
        |known: &&str| length.abs_diff(known.len()) <= 1 && strsim::osa_distance(&name, known) <= 1;
    [RBAC, WEBHOOK, WEBHOOK_CONFIGURATION].into_iter().find(is_near)
}

/// In the order of the workspace's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// As seen from the current directory.
    pub file: PathBuf,
    pub number: usize,
    /// What follows the `+`.
    pub text: String,
    /// Without its `+`, the line is no marker.
    pub has_plus: bool,
    pub generator: Generator,
    pub package: String,
}

/// A marker's arguments, and where it stands.
pub struct Marker<T> {
    pub line: Line,
    pub value: T,
}

pub struct Syntax {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    pub sample: &'static str,
}

impl Line {
    pub fn finding(&self, rule: &'static Rule, message: impl Into<String>) -> Finding {
        Finding::new(rule, message).file(&self.file).line(self.number)
    }

    pub fn is_named(&self, wanted: &str) -> bool {
        self.has_plus && name(&self.text) == wanted
    }

    /// `why` completes a sentence that starts with the marker's name.
    pub fn invalid(&self, why: &str) -> Finding {
        self.finding(&MARKER_INVALID, format!("`+{}` {why}", name(&self.text)))
    }
}

impl Syntax {
    /// The markers among `lines` that have this name and can be read.
    pub fn parse<T: DeserializeOwned>(
        &self,
        lines: &[Line],
        findings: &mut Vec<Finding>,
    ) -> Vec<Marker<T>> {
        let mut markers = Vec::new();
        for line in lines.iter().filter(|line| intended_name(&line.text) == Some(self.name)) {
            if !line.has_plus {
                let message = format!("`{}` has no `+`, and is ignored", name(&line.text));
                let help = "start the line with `+`, or with another `//` if it is switched off";
                findings.push(line.finding(&MARKER_WITHOUT_PLUS, message).help(help));
                continue;
            }
            if !line.is_named(self.name) {
                // Only a warning, since projects that come from Go have lived with it unread.
                let message = format!("`+{}` is not a marker, and is ignored", name(&line.text));
                let finding = line.finding(&MARKER_UNKNOWN, message).level(Level::Warning);
                findings.push(finding.help(format!("did you mean `+{}`?", self.name)));
                continue;
            }
            match self.arguments(line, findings) {
                Ok(value) => markers.push(Marker { line: line.clone(), value }),
                Err(why) => {
                    let help = format!("write it like this: +{}:{}", self.name, self.sample);
                    findings.push(line.invalid(&why).help(help));
                }
            }
        }
        markers
    }

    fn arguments<T: DeserializeOwned>(
        &self,
        line: &Line,
        findings: &mut Vec<Finding>,
    ) -> Result<T, String> {
        let text = line.text[self.name.len()..].strip_prefix(':');
        let (value, repeated) =
            named_arguments(self.arguments, text.ok_or("needs `:` and its arguments")?)?;
        findings.extend(repeated.iter().map(|name| {
            let message = format!("`+{}` has `{name}` twice, and only the last counts", self.name);
            line.finding(&MARKER_OVERRIDDEN, message).help("give it once; a list is `a;b`")
        }));
        serde_path_to_error::deserialize(value)
            .map_err(|error| format!("has an unusable `{}`: {}", error.path(), error.inner()))
    }
}
