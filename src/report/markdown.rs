//! Findings for a pull request comment.

use crdsmith_core::finding::{Finding, file_position, subject};
use crdsmith_core::wording::{count, inert};

use super::Report;

/// GitHub refuses comments of 65,536 characters; this leaves room for the closing lines.
pub const COMMENT_BUDGET: usize = 64_000;

pub fn render(report: &Report) -> String {
    let closing = report.closing_line();
    let mut out =
        format!("**{}**\n\n", escape(if closing.is_empty() { "No findings" } else { &closing }));
    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    for (shown, finding) in findings.iter().enumerate() {
        let item = item(finding);
        if out.len() + item.len() > COMMENT_BUDGET {
            let rest = count(findings.len() - shown, "more finding");
            return out + &format!("\n{rest} did not fit; `--format json` has them all.\n");
        }
        out += &item;
    }
    out
}

fn item(finding: &Finding) -> String {
    let places = [file_position(finding), subject(finding)].into_iter().flatten();
    let places: String = places.map(|place| format!(" {}", code(&place))).collect();
    let (level, id, message) = (finding.level, finding.rule.id, prose(&finding.message));
    let mut out = format!("- **{level}** `{id}`{places}: {message}\n");
    if let Some(help) = &finding.help {
        out += &format!("  - {}\n", prose(help));
    }
    if let Some(detail) = &finding.detail {
        out += &details(&(fenced("diff", detail) + "\n"));
    }
    out
}

/// Markdown folded away under a list item.
pub fn details(inside: &str) -> String {
    let block = format!("<details><summary>Details</summary>\n\n{inside}</details>\n");
    block.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect()
}

/// Text on one line that stays text: no markup, HTML, link, mention or table cell boundary.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in inert(text).chars() {
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // GitHub finds mentions after it has decoded entities, so the name must be split.
            '@' => out.push_str("@&#8203;"),
            '\n' => out.push(' '),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    out
}

/// Escaped text with each paragraph on one line.
pub fn paragraphs(text: &str, separator: &str) -> String {
    let paragraph = |text: &str| escape(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    text.trim().split("\n\n").map(paragraph).collect::<Vec<_>>().join(separator)
}

/// A message, with what it quotes in backticks kept as code and the rest escaped.
pub fn prose(text: &str) -> String {
    if text.matches('`').count() % 2 == 1 || text.contains("``") {
        return escape(text);
    }
    let parts = text.split('`').enumerate();
    parts.map(|(at, part)| if at % 2 == 1 { code(part) } else { escape(part) }).collect()
}

/// An inline code span that `text` cannot end early.
pub fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{ticks}{padding}{}{padding}{ticks}", inert(text).replace('\n', " "))
}

/// A table row, of cells that `escape`, `prose` and `code` made.
pub fn row(cells: &[String]) -> String {
    format!("|{}\n", cells.iter().map(|text| format!(" {} |", cell(text))).collect::<String>())
}

/// Even in a code span a `|` would end its cell. Outside one, it is escaped already.
fn cell(text: &str) -> String {
    let (mut out, mut chars, mut open_ticks) = (String::new(), text.chars().peekable(), 0);
    while let Some(c) = chars.next() {
        match c {
            '\\' if open_ticks == 0 => out.extend([c].into_iter().chain(chars.next())),
            '|' => out.push_str("\\|"),
            '`' => {
                let ticks = 1 + std::iter::from_fn(|| chars.next_if_eq(&'`')).count();
                out += &"`".repeat(ticks);
                if open_ticks == 0 {
                    open_ticks = ticks;
                } else if open_ticks == ticks {
                    open_ticks = 0;
                }
            }
            _ => out.push(c),
        }
    }
    out
}

/// A code block that `text` cannot end early.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", inert(text).trim_end_matches('\n'))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        assert_eq!(prose("`a<b` <img> @x [l](u)"), "`a<b` &lt;img&gt; @&#8203;x \\[l\\](u)");
        assert_eq!(code("a`b"), "`` a`b ``");
        assert_eq!(fenced("", "```"), "````\n```\n````\n");
    }

    #[test]
    fn a_pipe_stays_in_its_cell_and_keeps_its_backslash() {
        let cells = [escape("a|`b"), code("a|`b"), code(r"a\|b") + &escape("|")];
        assert_eq!(row(&cells), "| a\\|\\`b | `` a\\|`b `` | `a\\\\|b`\\| |\n");
    }
}
