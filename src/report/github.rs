//! Findings as GitHub Actions workflow commands, which show as annotations.

use std::path::Path;

use crdsmith_core::finding::{Finding, Level, file_position, subject};
use crdsmith_core::wording::{count, cut, inert};

use super::Report;

/// GitHub shows this many annotations of each level for a step, and drops the rest.
const MOST_PER_LEVEL: usize = 10;

/// The runner cuts a message at 4,096 characters.
const MOST_CHARS: usize = 3_000;

pub fn render(report: &Report) -> String {
    let directory = std::env::current_dir().unwrap_or_default();
    let root = directory.ancestors().find(|above| above.join(".git").exists());
    let located = |finding: &Finding| {
        let file = finding
            .file
            .as_ref()
            .zip(root)
            .and_then(|(file, root)| from_root(root, &directory, file));
        annotation(&Finding { file: file.or(finding.file.clone()), ..finding.clone() })
    };
    let mut out = String::new();
    for level in [Level::Error, Level::Warning, Level::Info] {
        let own: Vec<_> = report.findings.iter().filter(|it| it.level == level).collect();
        let shown = if own.len() > MOST_PER_LEVEL { MOST_PER_LEVEL - 1 } else { own.len() };
        let (single, rest) = own.split_at(shown);
        out.extend(single.iter().copied().chain(&folded(rest)).map(located));
    }
    out
}

/// One finding that lists `findings`, at the line of the first.
fn folded(findings: &[&Finding]) -> Option<Finding> {
    let first = findings.first()?;
    let mut message = format!("{}:", count(findings.len(), "more finding"));
    for finding in findings {
        let place = [file_position(finding), subject(finding)].into_iter().flatten();
        let place: String = place.map(|part| part + ": ").collect();
        let headline = finding.message.lines().next().unwrap_or_default();
        message += &format!("\n{place}{headline} ({})", finding.rule.id);
    }
    let list = Finding::new(first.rule, message).help("`--format json` has them all");
    Some(Finding { file: first.file.clone(), ..list.level(first.level).line(first.line) })
}

/// GitHub places an annotation only by a path from the repository's root.
fn from_root(root: &Path, directory: &Path, file: &str) -> Option<String> {
    let file = directory.join(file).canonicalize().ok()?;
    let parts = file.strip_prefix(root.canonicalize().ok()?).ok()?.iter();
    Some(parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
}

fn annotation(finding: &Finding) -> String {
    let command = match finding.level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Info => "notice",
    };
    let properties = [
        ("file", finding.file.clone()),
        ("line", finding.line.map(|line| line.to_string())),
        ("col", finding.column.map(|column| column.to_string())),
        ("title", Some(finding.rule.id.to_owned())),
    ];
    let properties: Vec<_> = (properties.into_iter())
        .filter_map(|(name, value)| Some(format!("{name}={}", escape_property(&value?))))
        .collect();
    let subject = subject(finding).map(|subject| subject + ": ").unwrap_or_default();
    let help = finding.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    let message = escape(&format!("{subject}{}{help}", cut(&finding.message, MOST_CHARS)));
    format!("::{command} {}::{message}\n", properties.join(","))
}

fn escape(text: &str) -> String {
    inert(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_cannot_start_another_command() {
        let finding = Finding::new(&crdsmith_core::document::rules::YAML_INVALID, "1%\n::stop")
            .file("a,b")
            .line(2);
        assert_eq!(
            annotation(&finding),
            "::error file=a%2Cb,line=2,title=yaml-invalid::1%25%0A::stop\n"
        );
    }
}
