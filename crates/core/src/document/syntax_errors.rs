//! A syntax error as a finding that names its likely cause.

use std::path::Path;

use super::rules;
use crate::finding::Finding;
use crate::secret;
use crate::yaml::SyntaxError;

pub fn explain(path: &Path, text: &str, error: &SyntaxError) -> Finding {
    let lines = || text.lines().zip(1..);
    if let Some((_, line)) = lines().find(|(text, _)| text.starts_with("<<<<<<< ")) {
        return Finding::new(&rules::YAML_INVALID, "the file has merge-conflict markers")
            .file(path)
            .line(line)
            .help("resolve the conflict");
    }
    if let Some((_, line)) =
        lines().find(|&(text, line)| has_template_action(text, line == error.line))
    {
        return Finding::new(&rules::FILE_IS_TEMPLATE, "this is a Helm template, not YAML")
            .file(path)
            .line(line)
            .help("render it with `helm template` and give crdsmith the result");
    }
    let mut finding = invalid(path, error);
    if let Some((before, rest)) = error.message.split_once('`').filter(|_| secret::is_in_text(text))
    {
        let after = rest.rsplit_once('`').map_or("", |(_, after)| after);
        finding.message = format!("{before}{}{after}", secret::HIDDEN);
    }
    let at_fault = lines().nth(error.line.saturating_sub(1));
    if at_fault.is_some_and(|(text, _)| text.trim_start_matches(' ').starts_with('\t')) {
        return finding.help("this line is indented with a tab; YAML needs spaces");
    }
    // Such a line reads as plain text, so the parser only trips further down.
    let suspects = lines().take(error.line).filter(|(text, _)| has_false_space(text));
    match suspects.last() {
        Some((_, line)) => finding.help(format!(
            "line {line} has a no-break space or the like, which is text to YAML; use plain spaces"
        )),
        None => finding,
    }
}

/// Whether Unicode white space, as pasted from a web page, indents the line or follows its key.
fn has_false_space(line: &str) -> bool {
    let is_false = |c: char| c.is_whitespace() && !c.is_ascii();
    line.trim_start_matches([' ', '-']).starts_with(is_false)
        || line.split_once(':').is_some_and(|(_, value)| value.starts_with(is_false))
}

/// Whether `{{` stands where a key or value would, or before something that only Helm provides.
/// Prose and alerting rules hold braces too, and a slip elsewhere does not make them templates.
fn has_template_action(line: &str, is_at_fault: bool) -> bool {
    line.split_once("{{").is_some_and(|(before, action)| {
        let before = before.trim();
        let in_place_of_value = before.is_empty() || before == "-" || before.ends_with(':');
        let action = action.trim_start_matches(['-', ' ']);
        let helm_only = [".Values", ".Release", ".Chart", "include "];
        !before.starts_with('#')
            && ((in_place_of_value && (is_at_fault || !action.starts_with(['$', '"'])))
                || helm_only.iter().any(|name| action.contains(name)))
    })
}

pub fn invalid(path: &Path, error: &SyntaxError) -> Finding {
    Finding::new(&rules::YAML_INVALID, &error.message)
        .file(path)
        .line(error.line)
        .column(error.column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn white_space_that_yaml_does_not_take_is_named() {
        for (text, cause) in [
            ("a:\n\tb: 1\n", "indented with a tab"),
            ("a:\u{A0}b\nc: d\n", "line 1 has a no-break space"),
            ("a:\n  b: 1\n\u{2003}\u{2003}c: 2\n  d: 3\n", "line 3 has a no-break space"),
        ] {
            let finding = explain("a.yaml".as_ref(), text, &crate::yaml::read(text).unwrap_err());
            assert!(finding.help.as_ref().is_some_and(|help| help.contains(cause)), "{finding:?}");
        }
    }
}
