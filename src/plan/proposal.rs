//! One step of a plan, as commented YAML.

use crdsmith_core::migration::format::{UNDECIDED_KEY, UNDECIDED_VALUE};
use crdsmith_core::path::FieldPath;
use crdsmith_core::yaml::reads_as_non_string;
use serde_json::Value;

#[derive(Default)]
pub struct Proposal {
    comments: Vec<String>,
    /// The step's name, and the lines of its settings.
    step: Option<(&'static str, Vec<String>)>,
    question: Option<String>,
    has_placeholder: bool,
    is_untried: bool,
    paths: Vec<FieldPath>,
}

impl Proposal {
    pub fn step(name: &'static str) -> Self {
        Self { step: Some((name, Vec::new())), ..Self::default() }
    }

    pub fn at(name: &'static str, path: &FieldPath) -> Self {
        Self::step(name).path("path", path)
    }

    /// Adds a setting that is a path.
    pub fn path(self, key: &str, path: &FieldPath) -> Self {
        self.about(path).set(key, Some(scalar(&path.to_string())))
    }

    /// Adds a setting that is a list of paths.
    pub fn path_list(self, key: &str, paths: &[&FieldPath]) -> Self {
        let mut step = self.set(key, Some(String::new()));
        if let Some((_, settings)) = &mut step.step {
            settings.extend(paths.iter().map(|path| format!("  - {}", scalar(&path.to_string()))));
        }
        paths.iter().copied().fold(step, Self::about)
    }

    pub fn about(mut self, path: &FieldPath) -> Self {
        self.paths.push(path.clone());
        self
    }

    pub fn paths(&self) -> &[FieldPath] {
        &self.paths
    }

    /// Whether the order of the two matters.
    pub fn touches(&self, other: &Self) -> bool {
        self.paths.iter().any(|a| other.paths.iter().any(|b| a.covers(b) || b.covers(a)))
    }

    /// Replaces the comment that states the step as a fact.
    pub fn guessed(mut self) -> Self {
        self.comments.splice(..1, ["This is the likeliest place for a field that is gone.".into()]);
        self
    }

    /// For a step that made-up values cannot go through.
    pub fn untried(self) -> Self {
        Self { is_untried: true, ..self }
    }

    pub fn comment(mut self, text: impl Into<String>) -> Self {
        self.comments.push(text.into());
        self
    }

    /// Adds a setting. Without a value, a person has to supply it.
    pub fn set(mut self, key: &str, value: Option<String>) -> Self {
        self.has_placeholder |= value.is_none();
        let line = format!("{key}: {}", value.as_deref().unwrap_or(UNDECIDED_VALUE));
        if let Some((_, settings)) = &mut self.step {
            settings.push(line.trim_end().to_owned());
        }
        self
    }

    pub fn ask(self, question: impl Into<String>) -> Self {
        Self { question: Some(question.into()), ..self }
    }

    pub fn is_undecided(&self) -> bool {
        self.has_placeholder || self.question.is_some()
    }

    /// The step as if its question were answered with yes, if it can run.
    pub fn text_to_try(&self) -> Option<String> {
        let runs = self.step.is_some() && !self.has_placeholder && !self.is_untried;
        runs.then(|| Self { step: self.step.clone(), ..Self::default() }.text())
    }

    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        if let Some((name, settings)) = &self.step {
            lines.push(format!("{name}:"));
            lines.extend(settings.iter().map(|setting| format!("  {setting}")));
        }
        lines.extend(self.question.iter().map(|text| format!("{UNDECIDED_KEY}: {}", scalar(text))));
        let comments: String = self.comments.iter().map(|text| comment("  ", text)).collect();
        format!("{comments}  - {}\n", lines.join("\n    "))
    }
}

/// Comment lines of at most 100 columns. A line break in a CRD's text cannot end the comment.
pub fn comment(margin: &str, text: &str) -> String {
    let breaks = |c: char| c.is_whitespace() || c.is_control();
    let mut lines = vec![format!("{margin}#")];
    for word in text.split(breaks).filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < 100 || line.len() == margin.len() + 1 => {
                *line += &format!(" {word}");
            }
            _ => lines.push(format!("{margin}# {word}")),
        }
    }
    lines.join("\n") + "\n"
}

/// A string as a block-style value, in quotes only if it needs them.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "-_./[]*=".contains(c))
        && !reads_as_non_string(text);
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}

/// CEL as a block-style value.
pub fn expression(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.contains([':', '#'])
        && !text.contains(char::is_control);
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}

pub fn value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), scalar)
}
