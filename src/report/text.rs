//! Findings for a terminal.

use std::collections::HashMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use crdsmith_core::finding::{Finding, Level, file_position, subject};
use crdsmith_core::wording::inert;

use super::Report;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn level_style(level: Level) -> Style {
    let colour = match level {
        Level::Error => AnsiColor::Red,
        Level::Warning => AnsiColor::Yellow,
        Level::Info => AnsiColor::Cyan,
    };
    colour.on_default().bold()
}

pub fn render(report: &Report) -> String {
    let mut out = String::new();
    // Copies of one file have the same diff, which is shown once.
    let mut first_with = HashMap::new();
    for one in &report.findings {
        let diff = one.detail.as_ref().filter(|detail| detail.starts_with("@@"));
        let first =
            diff.zip(one.file.as_ref()).map(|(diff, file)| *first_with.entry(diff).or_insert(file));
        out += &match first.filter(|first| Some(*first) != one.file.as_ref()) {
            Some(first) => finding(&one.clone().detail(format!("the same lines as in {first}"))),
            None => finding(one),
        };
        out.push('\n');
    }
    let closing = report.closing_line();
    if !closing.is_empty() {
        let _ = writeln!(out, "{}", inert(&closing));
    }
    out
}

pub fn finding(finding: &Finding) -> String {
    let (style, level, id) = (level_style(finding.level), finding.level, finding.rule.id);
    let message = inert(&finding.message).replace('\n', "\n    ");
    let mut out = format!("{style}{level}[{id}]{style:#}: {BOLD}{message}{BOLD:#}\n");
    let mut labelled = |label: &str, text: Option<&str>| {
        if let Some(text) = text {
            let _ = writeln!(out, "  {DIM}{label}{DIM:#} {}", inert(text).replace('\n', "\n    "));
        }
    };
    labelled("-->", file_position(finding).as_deref());
    labelled("at:", subject(finding).as_deref());
    labelled("help:", finding.help.as_deref());
    for line in finding.detail.iter().flat_map(|detail| detail.lines()) {
        let _ = writeln!(out, "    {}", diff_line(line));
    }
    out
}

/// One line of a unified diff, in its colour.
pub fn diff_line(line: &str) -> String {
    let style = match line.as_bytes().first() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        Some(b'@') => DIM,
        _ => Style::new(),
    };
    format!("{style}{}{style:#}", inert(line))
}
