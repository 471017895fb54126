//! Finding and reading the config.

use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::document::{File, Text};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::with_spelling_hint;
use serde_json::Value;

use super::rules::CONFIG_INVALID;
use super::{
    Config, FILE_NAME, FORMAT_VERSION, Problem, Project, Source, header_problem, problem_at,
};
use crate::config::chart::Chart;
use crate::input::read_text;

/// The nearest config at or above the current directory, as a relative path.
pub fn find() -> Option<PathBuf> {
    let current = std::env::current_dir().ok()?;
    let levels = current.ancestors().position(|directory| directory.join(FILE_NAME).is_file())?;
    Some(std::iter::repeat_n("..", levels).chain([FILE_NAME]).collect())
}

impl Project {
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(read_text(file).map_err(Failure::from)?)
    }

    pub fn parse(text: Text) -> Result<Self> {
        let file = text.parse().map_err(Failure::from)?;
        let layout = file.documents.first().map(|document| document.layout.clone());
        let config = decode(&file).map_err(|(path, message)| {
            // serde says only which map has the key twice.
            let repeated = file.repeated_keys().next().filter(|_| message.starts_with("duplicate"));
            let line = layout.as_ref().map(|layout| layout.line_of(&path));
            let finding = Finding::new(&CONFIG_INVALID, message).file(file.path()).path(path);
            Failure::from(match repeated {
                Some(repeated) => finding.line(repeated.line).help("merge the two into one"),
                None => finding.line(line),
            })
        })?;
        let project =
            Self { config, read: None, keeps_lock_file: false, file: file.source.path, layout };
        let problems = problems(&project.config).into_iter();
        let findings: Vec<_> = problems.map(|(path, text)| project.problem(path, text)).collect();
        if findings.is_empty() { Ok(project) } else { Err(Failure(findings).into()) }
    }
}

fn decode(file: &File) -> Result<Config, Problem> {
    let [document] = file.documents.as_slice() else {
        let message = format!(
            "the config must be one YAML document that starts with `version: {FORMAT_VERSION}`"
        );
        return Err((FieldPath::root(), message));
    };
    // A later format may have any keys, so its version is the only useful thing to say.
    if let Some(problem) = version_problem(&document.value["version"]) {
        return Err(problem);
    }
    // serde_yaml refuses a tab after a value, which editors leave behind and kubectl allows.
    // It also refuses the empty documents that may surround this one.
    let (source, span) = (&file.source.text, &document.layout.span);
    let first_line = source[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let lines = source[first_line..span.end].lines();
    let text: String = lines.flat_map(|line| [line.trim_end_matches([' ', '\t']), "\n"]).collect();
    serde_path_to_error::deserialize(serde_yaml::Deserializer::from_str(&text))
        .map_err(|error| (FieldPath::of_error(&error), with_spelling_hint(&bare_message(&error))))
}

fn version_problem(found: &Value) -> Option<Problem> {
    let message = match found.as_u64() {
        Some(number) if number == u64::from(FORMAT_VERSION) => return None,
        Some(number) if number > u64::from(FORMAT_VERSION) => format!(
            "this config has version {number}, and this crdsmith reads version {FORMAT_VERSION}; \
             upgrade crdsmith"
        ),
        _ if found.is_null() => format!("`version` is missing; add `version: {FORMAT_VERSION}`"),
        _ => format!(
            "`{found}` is not a supported version of the config; set `version: {FORMAT_VERSION}`"
        ),
    };
    problem_at("version", message)
}

/// The first problem of each entry whose keys do not go together.
fn problems(config: &Config) -> Vec<Problem> {
    let lists: [(_, Vec<_>); 3] = [
        ("sources", config.sources.iter().map(Source::problem).collect()),
        ("outputs", config.outputs.iter().map(|output| output.problem(config)).collect()),
        ("charts", config.charts.iter().map(Chart::problem).collect()),
    ];
    let mut all = Vec::from_iter(header_problem(&config.header, &config.header_file));
    for (list, entries) in lists {
        for (index, problem) in entries.into_iter().enumerate() {
            let entry = FieldPath::root().key(list).index(index);
            all.extend(problem.map(|(inside, message)| (entry.join(inside.segments()), message)));
        }
    }
    // This needs outputs that each have one destination.
    if let Some(operator) = config.operator.as_ref().filter(|_| all.is_empty()) {
        let (entry, problem) = (FieldPath::root().key("operator"), operator.problem(config));
        all.extend(problem.map(|(inside, message)| (entry.join(inside.segments()), message)));
    }
    all
}

/// serde_yaml's message without the path and position, which the finding has.
fn bare_message(error: &serde_path_to_error::Error<serde_yaml::Error>) -> String {
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(before, _)| before);
    let message = match message.split_once(": ") {
        Some((path, rest)) if !path.contains(' ') => rest,
        _ => message,
    };
    let message = message.replacen("duplicate field", "duplicate key", 1);
    message.replacen("expected a sequence", "expected a list", 1)
}
