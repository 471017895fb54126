//! A syntax error as a finding that names its likely cause.

use std::path::Path;

use super::rules;
use crate::finding::Finding;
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
    let finding = invalid(path, error);
    match lines().find(|(_, line)| *line == error.line) {
        Some((text, _)) if text.trim_start_matches(' ').starts_with('\t') => {
            finding.help("this line is indented with a tab; YAML needs spaces")
        }
        _ => finding,
    }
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
