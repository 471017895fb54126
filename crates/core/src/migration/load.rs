//! Reading migration files, and refusing those that cannot be run safely.

use std::sync::Arc;

use serde_json::Value;

use super::format::{FORMAT_VERSION, UNDECIDED_KEY, UNDECIDED_VALUE, ValueMap};
use super::rules::{MIGRATION_INVALID, MIGRATION_UNDECIDED};
use super::{Migration, MigrationFile, Step, idempotence, step_path};
use crate::document::Text;
use crate::finding::{Failure, Finding};
use crate::limits::NESTING;
use crate::path::{FieldPath, Segment};
use crate::wording::{did_you_mean, with_spelling_hint};
use crate::yaml::{self, Document, Node, NodeKind, ScalarStyle};

type Problem = (FieldPath, String);

impl Migration {
    /// The migrations of one file: one for each YAML document.
    pub fn parse(source: &Text) -> Result<Vec<Self>, Failure> {
        let documents = source.documents().map_err(|finding| explain_syntax(*finding, source))?;
        if documents.is_empty() {
            let message = "the file holds no migration; it needs `version`, `target` and `steps`";
            return Err(Failure(vec![
                Finding::new(&MIGRATION_INVALID, message).file(&source.path),
            ]));
        }
        let text: Arc<str> = source.text.as_str().into();
        let (mut migrations, mut examples, mut findings) = (Vec::new(), Vec::new(), Vec::new());
        for mut document in documents {
            split_removals(&mut document);
            match decode(&document, &text) {
                Ok(MigrationFile { target, steps, old_fields, examples: own, .. }) => {
                    let (file, text, layout) = (source.path.clone(), text.clone(), document.layout);
                    let defaults = Default::default();
                    let mut migration =
                        Self { target, steps, old_fields, defaults, file, text, layout };
                    migration.note_old_defaults();
                    findings.extend(idempotence::check_alone(&migration).err().map(|one| *one));
                    migrations.push(migration);
                    examples.push(own);
                }
                Err(found) => findings.extend(found.into_iter().map(|one| one.file(&source.path))),
            }
        }
        join_parts(&mut migrations);
        if findings.is_empty() {
            for (index, own) in examples.iter().enumerate() {
                findings.extend(migrations[index].check_examples(own, &migrations[index + 1..]));
            }
        }
        if findings.is_empty() { Ok(migrations) } else { Err(Failure(findings)) }
    }
}

/// Makes one step of each path that a `remove` lists. The layout follows, so that each step still
/// has the index of its place in the text.
fn split_removals(Document { value, layout, .. }: &mut Document) {
    let (Some(Value::Array(steps)), Some(NodeKind::Sequence { items: nodes, .. })) =
        (value.get_mut("steps"), layout.value_mut("steps").map(|node| &mut node.kind))
    else {
        return;
    };
    for index in (0..steps.len()).rev() {
        let step = &steps[index];
        let is_open = step.get(UNDECIDED_KEY).is_some();
        let Some(paths) = step["remove"]["path"].as_array().filter(|_| !is_open) else { continue };
        let with_path = |path: &Value| {
            let mut step = step.clone();
            step["remove"]["path"] = path.clone();
            step
        };
        let split: Vec<_> = paths.iter().map(with_path).collect();
        nodes.splice(index..=index, vec![nodes[index].clone(); split.len()]);
        steps.splice(index..=index, split);
    }
}

/// Several documents may lead one kind between the same two versions. Only the last to run may
/// set `apiVersion`, or the others would no longer match.
pub(super) fn join_parts(migrations: &mut [Migration]) {
    for later in 1..migrations.len() {
        let (earlier, rest) = migrations.split_at_mut(later);
        let later = &mut rest[0].target;
        for earlier in earlier.iter_mut().map(|one| &mut one.target) {
            if later.continues(earlier) {
                earlier.finished_later.extend(later.kinds.iter().cloned());
                later.begun_earlier.extend(earlier.kinds.iter().cloned());
            }
        }
    }
}

fn explain_syntax(finding: Finding, source: &Text) -> Failure {
    let line = finding.line.and_then(|line| source.text.lines().nth(line - 1)).unwrap_or_default();
    let has_path_in_braces =
        line.split_once('{').is_some_and(|(_, rest)| rest.contains(['[', '*']));
    Failure(vec![match finding.help {
        None if has_path_in_braces => {
            finding.help("between braces, a path with `[` or a leading `*` needs quotes")
        }
        _ => finding,
    }])
}

fn decode(document: &Document, text: &str) -> Result<MigrationFile, Vec<Finding>> {
    let at = |rule, (path, message): Problem| {
        Finding::new(rule, message).line(document.layout.line_of(&path))
    };
    let invalid = |problem| vec![at(&MIGRATION_INVALID, problem)];
    check_version(&document.value).map_err(invalid)?;
    if let Some((key, line)) = document.repeated_keys.first() {
        let message = format!("`{key}` is given twice; each step starts with its own `- `");
        return Err(vec![Finding::new(&MIGRATION_INVALID, message).line(*line)]);
    }
    let steps = document.value["steps"].as_array().map_or(&[][..], Vec::as_slice);
    let open = steps.iter().enumerate().filter_map(|(index, step)| undecided(index, step));
    let open: Vec<_> = open.map(|problem| at(&MIGRATION_UNDECIDED, problem)).collect();
    if !open.is_empty() {
        return Err(open);
    }
    if let Some(index) = steps.iter().position(|step| step.as_object().is_none_or(|s| s.len() != 1))
    {
        let message = "a step has one key, such as `move`, with its settings indented below it";
        return Err(invalid((step_path(index), message.into())));
    }
    let mut file: MigrationFile = serde_path_to_error::deserialize(&document.value)
        .map_err(|error| (FieldPath::of_error(&error), error.inner().to_string()))
        .map_err(|(path, message)| invalid((path, with_spelling_hint(&message))))?;
    if file.version != FORMAT_VERSION {
        let message = format!("set `version: {FORMAT_VERSION}`");
        return Err(invalid((FieldPath::root().key("version"), message)));
    }

    let mut findings = Vec::new();
    for (index, step) in file.steps.iter_mut().enumerate() {
        let settings = step_path(index).key(step.name());
        match step {
            Step::MapValues { values, .. } => {
                read_keys(values, document.layout.at(&settings.key("values")), text);
            }
            Step::Convert(convert) => convert.is_within_version = !file.target.is_across(),
            // `tolerations[]` can only mean the list `tolerations` here.
            Step::Ensure { path, .. } if path.segments().last() == Some(&Segment::Items) => {
                path.pop();
            }
            _ => {}
        }
        let problem = problem(step).map(|(key, message)| (settings.key(key), message));
        findings.extend(problem.map(|problem| at(&MIGRATION_INVALID, problem)));
    }
    if findings.is_empty() { Ok(file) } else { Err(findings) }
}

/// A later format may have any keys, so its version is the only useful thing to say.
fn check_version(file: &Value) -> Result<(), Problem> {
    let message = match &file["version"] {
        Value::Null => {
            format!("`version` is missing; a migration starts with `version: {FORMAT_VERSION}`")
        }
        found if found.as_u64().is_some_and(|found| found > FORMAT_VERSION.into()) => format!(
            "this migration has version {found}, and this crdsmith reads version \
             {FORMAT_VERSION}; upgrade crdsmith"
        ),
        Value::Number(_) => return Ok(()),
        _ => format!("`version` is a number, without quotes; set `version: {FORMAT_VERSION}`"),
    };
    Err((FieldPath::root().key("version"), message))
}

fn undecided(index: usize, step: &Value) -> Option<Problem> {
    if let Some(question) = step.get(UNDECIDED_KEY) {
        let question = question.as_str().unwrap_or("this step is undecided");
        let message = format!("{question}\nDecide, then delete the `{UNDECIDED_KEY}` key.");
        return Some((step_path(index).key(UNDECIDED_KEY), message));
    }
    let message = format!("replace {UNDECIDED_VALUE} with the value that you mean");
    Some((placeholder(step, step_path(index))?, message))
}

fn placeholder(value: &Value, path: FieldPath) -> Option<FieldPath> {
    match value {
        Value::Object(map) => map.iter().find_map(|(key, child)| placeholder(child, path.key(key))),
        _ => (value == UNDECIDED_VALUE).then_some(path),
    }
}

/// Gives old values the order and the types with which they were written, which JSON keys lose.
fn read_keys(values: &mut ValueMap, written: Option<&Node>, text: &str) {
    let Some(NodeKind::Mapping { entries, .. }) = written.map(|node| &node.kind) else { return };
    values.0.sort_by_cached_key(|one| entries.iter().position(|entry| entry.name == one.name));
    for one in &mut values.0 {
        let key = written.and_then(|node| node.entry(&one.name)).map(|entry| &entry.key);
        if let Some(key) = key.filter(|key| key.kind == NodeKind::Scalar(ScalarStyle::Plain))
            && let Ok([read]) = yaml::read(&text[key.span.clone()]).as_deref()
        {
            (one.name, one.old) = (text[key.span.clone()].to_owned(), read.value.clone());
        }
    }
}

/// The setting that keeps a step from working, and why.
fn problem(step: &Step) -> Option<(&'static str, String)> {
    let not_a_field = |path: &FieldPath| path.last_key().is_none();
    let is_movable =
        |path: &FieldPath| !not_a_field(path) || path.segments().last() == Some(&Segment::Values);
    let (key, message) = match step {
        _ if step.paths().any(|path| path.segments().len() > NESTING) => {
            ("path", format!("a path may have {NESTING} parts, since no document nests deeper"))
        }
        Step::Move { from, to, .. } if from == to => {
            ("to", "`from` and `to` are the same path".into())
        }
        _ if step.destination().is_some() && !step.paths().all(is_movable) => (
            if is_movable(step.path()) { "to" } else { "from" },
            "a move takes fields, so this path must end in a key; drop the last `[...]`".into(),
        ),
        _ if step.path().is_root() => ("path", "the path must name a field, not the root".into()),
        Step::Default { path, .. } | Step::Ensure { path, .. } if not_a_field(path) => {
            ("path", format!("the path of `{}` must end in a key", step.name()))
        }
        Step::MapValues { values, .. } if values.0.is_empty() => {
            ("values", "`values` is empty; map each old value to its new one".into())
        }
        Step::WrapObject { key, with, .. } if with.contains_key(key) => {
            ("with", format!("`with` would overwrite the value under `{key}`"))
        }
        Step::Ensure { item, match_keys, .. } => {
            let keys = || item.as_object().into_iter().flat_map(|map| map.keys());
            let none_found = match_keys.0.iter().all(|key| item.get(key).is_none());
            let (absent, hint) = (match_keys.0.iter())
                .filter(|key| item.get(key).is_none())
                .map(|key| (key, did_you_mean(key, keys().map(String::as_str))))
                .find(|(_, hint)| none_found || hint.is_some())?;
            let hint = hint.unwrap_or_else(|| "name keys that it has, or leave `match` out".into());
            ("match", format!("`item` has no key `{absent}`; {hint}"))
        }
        Step::Convert(convert) => convert.problem([None; 2], [None; 2])?,
        Step::Move { .. }
        | Step::Remove { .. }
        | Step::Default { .. }
        | Step::MapValues { .. }
        | Step::WrapList { .. }
        | Step::WrapObject { .. }
        | Step::ListToMap { .. }
        | Step::MapToList { .. } => return None,
    };
    Some((key, message))
}
