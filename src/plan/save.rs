//! `migrate plan --write`: the file under `migrations/`, and its entry in the config.

use std::path::PathBuf;

use anyhow::{Context, Result};
use crdsmith_core::yaml::{self, Node, NodeKind};
use serde_json::{Value, json};

use super::Plan;
use crate::config::Project;
use crate::write::Batch;

const KEY: &str = "migrations";

/// Gives the new file. Either both files are written, or neither.
pub fn save(plan: &Plan, project: &Project) -> Result<PathBuf> {
    let name = plan.name();
    let mut file = format!("{KEY}/{name}.yaml");
    for number in 2.. {
        if !project.path(&file).exists() {
            break;
        }
        file = format!("{KEY}/{name}-{number}.yaml");
    }
    let config = std::fs::read_to_string(&project.file).ok();
    let config = config.and_then(|text| with_entry(&text, &file)).with_context(|| {
        format!(
            "cannot add to `{KEY}` in {} as it is written; run this without --write, save the \
             output, and list it there",
            project.file.display()
        )
    })?;
    let mut batch = Batch::default();
    batch.stage(&project.path(&file), plan.text().as_bytes())?;
    batch.stage(&project.file, config.as_bytes())?;
    batch.commit()?;
    Ok(project.path(&file))
}

/// The config's text with `file` as its last migration, and nothing else changed.
fn with_entry(config: &str, file: &str) -> Option<String> {
    let text = config.trim_start_matches('\u{feff}');
    let (mark, document) =
        (&config[..config.len() - text.len()], yaml::read(text).ok()?.into_iter().next()?);
    let mut wanted = document.value.clone();
    let mut entries = wanted[KEY].as_array().cloned().unwrap_or_default();
    entries.push(json!({"file": file, "phase": "expand"}));
    wanted[KEY] = entries.into();

    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited = insertions(text, &document.layout, file).into_iter().map(|(at, new)| {
        format!("{}{}{}", &text[..at], new.replace('\n', line_break), &text[at..])
    });
    let value_of = |text: &str| Some::<Value>(yaml::read(text).ok()?.into_iter().next()?.value);
    let edited = edited.into_iter().find(|text| value_of(text).as_ref() == Some(&wanted))?;
    Some(format!("{mark}{edited}"))
}

/// Where to put which text, the neatest first.
fn insertions(text: &str, root: &Node, file: &str) -> Vec<(usize, String)> {
    let line_end = |at: usize| text[at..].find(['\r', '\n']).map_or(text.len(), |more| at + more);
    let margin = |at: usize| {
        let line = &text[text[..at].rfind('\n').map_or(0, |before| before + 1)..];
        &line[..line.len() - line.trim_start_matches(' ').len()]
    };
    // A config that is JSON stays JSON.
    let (entry, key) = match root.kind {
        NodeKind::Mapping { flow: true, .. } => {
            (json!({"file": file, "phase": "expand"}).to_string(), json!(KEY).to_string())
        }
        _ => (format!("{{file: {file}, phase: expand}}"), KEY.to_owned()),
    };
    let Some(listed) = root.entry(KEY) else {
        let margin = margin(root.span.start);
        let block = format!("\n{margin}{key}:\n{margin}  - {entry}");
        return vec![
            (text.trim_end().len(), block.clone()),
            (line_end(root.span.end), block),
            (
                text[..root.span.end.saturating_sub(1)].trim_end().len(),
                format!(", {key}: [{entry}]"),
            ),
        ];
    };
    let list = &listed.value;
    match &list.kind {
        NodeKind::Sequence { flow: true, items } => vec![match items.last() {
            Some(last) => (last.span.end, format!(", {entry}")),
            None => (list.span.end - 1, entry),
        }],
        NodeKind::Sequence { flow: false, .. } => {
            vec![(line_end(list.span.end), format!("\n{}- {entry}", margin(list.span.start)))]
        }
        _ => {
            let key = &listed.key.span;
            vec![(line_end(key.end), format!("\n{}  - {entry}", margin(key.start)))]
        }
    }
}

#[cfg(test)]
mod tests {
    use pretty_assertions::assert_eq;

    #[test]
    fn the_entry_joins_a_config_however_that_is_written() {
        for (before, after) in [
            ("version: 1 # ours\n# end\n", "version: 1 # ours\n# end\nmigrations:\n  - NEW\n"),
            ("\u{feff}version: 1\r\n", "\u{feff}version: 1\r\nmigrations:\r\n  - NEW\r\n"),
            ("version: 1\n...\n", "version: 1\nmigrations:\n  - NEW\n...\n"),
            ("migrations: # none\nversion: 1", "migrations: # none\n  - NEW\nversion: 1"),
            ("migrations: [] # none\n", "migrations: [NEW] # none\n"),
            ("migrations: [{file: a},]\n", "migrations: [{file: a}, NEW,]\n"),
            ("migrations:\n- file: a # why\nx: 1\n", "migrations:\n- file: a # why\n- NEW\nx: 1\n"),
            (r#"{"x": 1}"#, r#"{"x": 1, "migrations": [{"file":"m.yaml","phase":"expand"}]}"#),
        ] {
            let after = after.replace("NEW", "{file: m.yaml, phase: expand}");
            assert_eq!(super::with_entry(before, "m.yaml"), Some(after));
        }
    }
}
