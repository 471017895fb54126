//! Findings to text, Markdown, JSON or GitHub annotations.

pub mod description;
pub mod excerpt;
pub mod github;
pub mod markdown;
pub mod rules;
pub mod text;

use std::fmt;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::wording::count;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// For a pull request comment
    Markdown,
    /// {"findings": [...]}
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// One self-contained page; only for `diff`
    Html,
}

/// What a command found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// A closing line for people, such as "3 objects checked".
    #[serde(skip)]
    pub summary: String,
    /// Further top-level JSON keys, such as counts.
    #[serde(flatten)]
    pub data: Map<String, Value>,
}

impl Report {
    pub fn new(findings: Vec<Finding>, summary: impl Into<String>) -> Self {
        Self { findings, summary: summary.into(), data: Map::new() }
    }

    /// Adds the fields of a struct as top-level JSON keys.
    pub fn with_fields(mut self, fields: impl Serialize) -> Result<Self> {
        self.data.extend(serde_json::from_value::<Map<_, _>>(serde_json::to_value(fields)?)?);
        Ok(self)
    }

    pub fn render(&self, format: Format) -> Result<String> {
        Ok(match format {
            Format::Text | Format::Html => text::render(self),
            Format::Markdown => markdown::render(self),
            Format::Json => serde_json::to_string_pretty(self)? + "\n",
            Format::Github => github::render(self),
        })
    }

    pub fn print(&self, format: Format) -> Result<()> {
        print_styled(&self.render(format)?)
    }

    /// The summary, then how many errors and warnings there are.
    pub fn closing_line(&self) -> String {
        let at = |level| self.findings.iter().filter(|finding| finding.level == level).count();
        let counts = [(at(Level::Error), "error"), (at(Level::Warning), "warning")];
        let counts: Vec<_> = (counts.into_iter().filter(|(number, _)| *number > 0))
            .map(|(number, noun)| count(number, noun))
            .collect();
        let parts = [self.summary.clone(), counts.join(", ")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
    }
}

/// Writes to stdout, keeping colours only where the terminal and `NO_COLOR` allow them.
pub fn print_styled(text: &str) -> Result<()> {
    match anstream::AutoStream::choice(&std::io::stdout()) {
        anstream::ColorChoice::Never if text.contains('\u{1B}') => {
            print_bytes(anstream::adapter::strip_str(text).to_string().as_bytes())
        }
        anstream::ColorChoice::Never => print_bytes(text.as_bytes()),
        _ => finish(anstream::stdout().write_all(text.as_bytes())),
    }
}

/// Writes to stdout unchanged.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    finish(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Like `print_bytes`, for a text that is too large to hold.
pub fn print_streamed(text: impl fmt::Display) -> Result<()> {
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    finish(write!(stdout, "{text}").and_then(|()| stdout.flush()))
}

/// A reader that has seen enough, such as `head`, does not change the command's outcome.
fn finish(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a line of progress to stderr. Unlike `eprintln!`, it survives a closed pipe.
pub fn note(message: impl fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// Writes findings to stderr, for commands whose stdout carries something else.
pub fn note_findings(findings: &[Finding]) {
    for finding in findings {
        note(text::finding(finding));
    }
}
