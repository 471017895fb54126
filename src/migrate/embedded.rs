//! Migrates a text with all that is inside it: objects and Helm values that are themselves text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crdsmith_core::finding::Finding;
use crdsmith_core::migration::engine::tree;
use crdsmith_core::yaml::{self, Document};
use serde_json::Value;

use super::editor::{self, Location, Rewritten, Scope};
use super::route::Run;
use super::search::Key;
use super::stage::Stage;
use super::values::Override;
use super::{search, template};

/// Findings have lines of `text`, but no file.
pub fn rewrite<'t>(
    text: &'t str,
    documents: Vec<Document>,
    mut scope: Scope<'t>,
    overrides: &[Override<'_>],
    run: Run<'_>,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    let (mut findings, mut corrections) = (Vec::new(), Vec::new());
    for part in overrides.iter().flat_map(|one| one.parts(&documents)) {
        let Document { value, layout, .. } = &documents[part.location.document];
        let Some(values) = tree::get(value, part.location.path.segments()) else { continue };
        match part.corrections(values, run) {
            Ok(found) if found.is_empty() => {}
            Ok(found) => corrections.push((part.location.clone(), found)),
            Err(finding) => findings.push(finding.line(layout.line_of(&part.location.path))),
        }
        scope.overrides.push(part.location);
    }
    // The lines are those of the text as it was, and the edits those of the text as it becomes.
    let mut inner = Vec::new();
    texts(&documents, overrides, run, &mut inner);
    let mut file = editor::rewrite_in(&scope, text, documents, run.migrations, run.direction)?;
    file.findings.extend(Stage::Overrides.of(findings).chain(Stage::InnerTexts.of(inner)));
    let Texts { new, matched, changed } = texts(&file.documents, overrides, run, &mut Vec::new());
    file.matched += matched;
    if new.is_empty() && corrections.is_empty() {
        return Ok(file);
    }
    file.changed += changed;
    let mut wanted: Vec<_> = file.documents.iter().map(|one| one.value.clone()).collect();
    let texts = new.into_iter().map(|(at, text)| (at, vec![(Default::default(), Some(text))]));
    for (location, edits) in corrections.into_iter().chain(texts) {
        for (path, value) in edits {
            let (root, path) =
                (&mut wanted[location.document], location.path.join(path.segments()));
            match value {
                Some(value) => drop(tree::put(root, path.segments(), value)),
                None => drop(tree::take(root, path.segments())),
            }
        }
    }
    file.assign(&wanted)
}

/// The value with all that is inside it migrated. `None` if it is refused.
pub fn migrated(value: &Value, run: Run<'_>) -> Option<Value> {
    let text = format!("{value:#}\n");
    let documents = yaml::read(&text).ok()?;
    let overrides = run.charts.overrides_within(&documents);
    let mut file = rewrite(&text, documents, Scope::default(), &overrides, run).ok()?;
    Some(file.documents.pop()?.value)
}

#[derive(Default)]
struct Texts {
    new: Vec<(Location, Value)>,
    matched: usize,
    changed: usize,
}

/// Migrates each string that is Helm values, or that seems to hold an object of a migrated kind.
fn texts(
    documents: &[Document],
    overrides: &[Override<'_>],
    run: Run<'_>,
    findings: &mut Vec<Finding>,
) -> Texts {
    let mut texts = Texts::default();
    for (document, Document { value, layout, .. }) in documents.iter().enumerate() {
        search::walk(value, |keys, value| {
            let goes_on = editor::may_hold_objects(search::field(keys), value);
            let is_secret = || is_in_secret(&documents[document].value, keys);
            let is_encoded = || match keys {
                [.., Key::Name("binaryData"), _] => true,
                [.., Key::Name("data"), _] => is_secret(),
                _ => false,
            };
            let decoded = value.as_str().filter(|_| is_encoded()).and_then(decode);
            let is_yaml = |text: &&str| goes_on && !keys.is_empty() && text.contains(':');
            let Some(text) = decoded.as_deref().or(value.as_str()).filter(is_yaml) else {
                return goes_on;
            };
            let location = Location { document, path: search::path(keys) };
            let values = overrides.iter().find(|one| one.location == location);
            if values.is_none() && !run.is_named_in(text) {
                return false;
            }
            let found = match rewrite_text(text, values, run) {
                Ok(inner) => {
                    texts.matched += inner.matched;
                    texts.changed += inner.changed;
                    if inner.text != text {
                        let encoded = decoded.is_some().then(|| STANDARD.encode(&*inner.text));
                        let new = encoded.map_or_else(|| inner.text.into(), Value::from);
                        texts.new.push((location.clone(), new));
                    }
                    inner.findings.into_iter().map(|(_, finding)| finding).collect()
                }
                Err(refusals) => refusals,
            };
            findings.extend(found.into_iter().map(|finding| {
                let line = search::line_within(layout, &location.path, finding.line);
                if !is_secret() {
                    return finding.line(line);
                }
                Finding { message: finding.rule.summary.into(), detail: None, ..finding }.line(line)
            }));
            false
        });
    }
    texts
}

fn is_in_secret(root: &Value, keys: &[Key<'_>]) -> bool {
    let mut around = Some(root);
    keys.iter().any(|key| {
        let holder = around;
        around = holder.and_then(|holder| match key {
            Key::Name(name) => holder.get(name),
            Key::Index(index) => holder.get(index),
        });
        holder.is_some_and(|holder| holder["kind"] == "Secret")
    })
}

/// The API server passes over line ends, which `base64` writes every 76 characters.
fn decode(base64: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(base64.replace(['\r', '\n'], "")).ok()?).ok()
}

fn rewrite_text<'t>(
    text: &'t str,
    values: Option<&Override<'_>>,
    run: Run<'_>,
) -> Result<Rewritten<'t>, Vec<Finding>> {
    let Ok(documents) = yaml::read(text) else {
        let reading =
            if values.is_some() { template::values_lines } else { template::affected_lines };
        return Err(reading(text, run.migrations, run.direction));
    };
    let overrides = match values {
        Some(values) => (0..documents.len()).map(|document| values.as_document(document)).collect(),
        None => run.charts.overrides_within(&documents),
    };
    let scope = Scope { holds_no_values: true, ..Scope::default() };
    rewrite(text, documents, scope, &overrides, run)
}
