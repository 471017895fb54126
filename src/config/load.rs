//! Finding and reading the config.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::rules::CONFIG_INVALID;
use super::{Config, FILE_NAME, FORMAT_VERSION, Project};
use crate::finding::Finding;
use crate::input::{File, Text};
use crate::path::FieldPath;
use crate::report::Failure;
use crate::wording::with_spelling_hint;

/// The nearest config at or above the current directory, as a relative path.
pub fn find() -> Option<PathBuf> {
    let current = std::env::current_dir().ok()?;
    let levels = current.ancestors().position(|directory| directory.join(FILE_NAME).is_file())?;
    Some(std::iter::repeat_n("..", levels).chain([FILE_NAME]).collect())
}

impl Project {
    pub fn load(file: &Path) -> Result<Self> {
        Self::parse(Text::read(file).map_err(Failure::from)?)
    }

    pub fn parse(text: Text) -> Result<Self> {
        let file = text.parse().map_err(Failure::from)?;
        let config = decode(&file).map_err(|(path, message)| {
            let line = file.documents.first().map(|document| document.layout.line_of(&path));
            Failure(vec![
                Finding::new(&CONFIG_INVALID, message).file(file.path()).line(line).path(path),
            ])
        })?;
        let layout = file.documents.into_iter().next().map(|document| document.layout);
        Ok(Self { config, file: file.source.path, layout })
    }
}

type Problem = (FieldPath, String);

fn decode(file: &File) -> Result<Config, Problem> {
    let top = |key: &str| FieldPath::root().key(key);
    let [document] = file.documents.as_slice() else {
        let message = format!(
            "the config must be one YAML document that starts with `version: {FORMAT_VERSION}`"
        );
        return Err((FieldPath::root(), message));
    };
    // A later format may have any keys, so its version is the only useful thing to say.
    match &document.value["version"] {
        Value::Null => {
            return Err((
                top("version"),
                format!("`version` is missing; add `version: {FORMAT_VERSION}`"),
            ));
        }
        found if found.as_u64().is_some_and(|found| found > FORMAT_VERSION.into()) => {
            let message = format!(
                "this config has version {found}, and this crdsmith reads version {FORMAT_VERSION}; upgrade crdsmith"
            );
            return Err((top("version"), message));
        }
        _ => {}
    }
    // serde_yaml refuses a tab after a value, which editors leave behind and kubectl allows.
    // It also refuses the empty documents that may surround this one.
    let (source, span) = (&file.source.text, &document.layout.span);
    let first_line = source[..span.start].rfind('\n').map_or(0, |end| end + 1);
    let lines = source[first_line..span.end].lines();
    let text: String = lines.flat_map(|line| [line.trim_end_matches([' ', '\t']), "\n"]).collect();
    let config: Config = serde_path_to_error::deserialize(serde_yaml::Deserializer::from_str(
        &text,
    ))
    .map_err(|error| (FieldPath::of_error(&error), with_spelling_hint(&bare_message(&error))))?;

    if config.version != FORMAT_VERSION {
        return Err((top("version"), format!("set `version: {FORMAT_VERSION}`")));
    }
    if config.header.is_some() && config.header_file.is_some() {
        return Err((top("headerFile"), "give `header` or `headerFile`, not both".into()));
    }
    first_problem("sources", config.sources.iter().map(super::Source::problem))?;
    first_problem("outputs", config.outputs.iter().map(super::Output::problem))?;
    first_problem("charts", config.charts.iter().map(crate::chart::Chart::problem))?;
    Ok(config)
}

fn first_problem(
    list: &str,
    problems: impl Iterator<Item = Option<(&'static str, String)>>,
) -> Result<(), Problem> {
    match problems.enumerate().find_map(|(index, problem)| Some((index, problem?))) {
        Some((index, (key, message))) => {
            Err((FieldPath::root().key(list).index(index).key(key), message))
        }
        None => Ok(()),
    }
}

/// serde_yaml's message without the path and position, which the finding has.
fn bare_message(error: &serde_path_to_error::Error<serde_yaml::Error>) -> String {
    let message = error.inner().to_string();
    let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(before, _)| before);
    match message.split_once(": ") {
        Some((path, rest)) if !path.contains(' ') => rest.to_owned(),
        _ => message.to_owned(),
    }
}
