//! The annotation in which a generated CRD names its open migrations.
//!
//! It holds the steps themselves, so that `migrate status` and an operator need no other file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::document::Text;
use crate::migration::format::{FORMAT_VERSION, Replacement};
use crate::migration::load::join_parts;
use crate::migration::{Effect, Migration, Phase, Step};
use crate::model::Crd;
use crate::path::FieldPath;
use crate::yaml;

pub const ANNOTATION: &str = "crdsmith/open-migrations";
const VERSION: u32 = 1;

/// A migration whose old shape a CRD still holds.
#[derive(Clone, Debug)]
pub struct Open {
    pub migration: Migration,
    pub phase: Phase,
    pub lifted: Vec<Lifted>,
}

/// Something that the CRD cannot check while it holds both shapes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lifted {
    /// The index of the step that is the cause.
    pub step: usize,
    pub check: Check,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Check {
    /// A CEL rule of the types.
    Rule(String),
    /// An `anyOf`, `oneOf` or `allOf` that names the field.
    Alternatives,
    /// That an object has no different values at the old and the new path.
    OneValue,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    migrations: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    file: String,
    phase: Phase,
    text: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    defaults: BTreeMap<FieldPath, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lifted: Vec<Lifted>,
}

/// Oldest first. The error says what is wrong with the annotation, and what to do.
pub fn read(crd: &Crd) -> Result<Vec<Open>, String> {
    let text = crd.metadata.annotations.get(ANNOTATION).filter(|text| !text.is_empty());
    let Some(text) = text else { return Ok(Vec::new()) };
    let subject = format!("the annotation {ANNOTATION} of {}", crd.name());
    let damaged = || format!("{subject} is damaged; generate the CRD again");
    let value: Value = serde_json::from_str(text).map_err(|_| damaged())?;
    if let Some(found) = value["version"].as_u64().filter(|found| *found > VERSION.into()) {
        return Err(format!(
            "{subject} has version {found}, and this crdsmith reads version {VERSION}; upgrade \
             crdsmith"
        ));
    }
    let record: Record = serde_json::from_value(value).map_err(|_| damaged())?;
    let (mut migrations, mut states) = (Vec::new(), Vec::new());
    for Entry { file, phase, text, defaults, lifted } in record.migrations {
        let text = Text::from_bytes(file.as_ref(), text.into()).map_err(|_| damaged())?;
        let migration = Migration::parse(&text).ok().and_then(|mut all| all.pop());
        migrations.push(Migration { defaults, ..migration.ok_or_else(damaged)? });
        states.push((phase, lifted));
    }
    migrations.chunk_by_mut(|a, b| a.file == b.file).for_each(join_parts);
    let open = |(migration, (phase, lifted))| Open { migration, phase, lifted };
    Ok(migrations.into_iter().zip(states).map(open).collect())
}

/// A CRD with no open migration gets no annotation.
pub fn write(crd: &mut Crd, open: &[Open]) {
    let entry = |Open { migration, phase, lifted }: &Open| Entry {
        file: migration.file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        phase: *phase,
        text: essence(migration, crd),
        defaults: migration.defaults.clone(),
        lifted: lifted.clone(),
    };
    let record = Record { version: VERSION, migrations: open.iter().map(entry).collect() };
    match open {
        [] => crd.metadata.annotations.remove(ANNOTATION),
        _ => crd.metadata.annotations.insert(ANNOTATION.into(), json!(record).to_string()),
    };
}

/// The migration's steps for this CRD, on one line. A comment or an example changes no CRD.
fn essence(migration: &Migration, crd: &Crd) -> String {
    let documents = yaml::read(&migration.text).unwrap_or_default();
    let own = documents.into_iter().find(|it| it.layout.span == migration.layout.span);
    let written = own.map(|document| document.value).unwrap_or_default();
    let mut target = written["target"].clone();
    if target.is_object() {
        (target["group"], target["kind"]) = (json!(crd.spec.group), json!(crd.spec.names.kind));
    }
    let text = |(index, step): (usize, &Step)| {
        let written = &written["steps"][index];
        let Effect::Replaces(values) = step.effect() else { return written.to_string() };
        // JSON would lose the order of the old values, and which of them are no strings.
        let pair = |Replacement { name, old, new }: &Replacement| match old {
            Value::String(_) => format!("{old}: {new}"),
            _ => format!("{name}: {new}"),
        };
        let pairs: Vec<_> = values.0.iter().map(pair).collect();
        let (pairs, Value::Object(settings)) = (pairs.join(", "), &written[step.name()]) else {
            return written.to_string();
        };
        let others = settings.iter().filter(|(key, _)| *key != "values");
        let others: String = others.map(|(key, value)| format!("{key}: {value}, ")).collect();
        format!("{{mapValues: {{{others}values: {{{pairs}}}}}}}")
    };
    let steps: Vec<_> = migration.steps.iter().enumerate().map(text).collect();
    format!("{{version: {FORMAT_VERSION}, target: {target}, steps: [{}]}}", steps.join(", "))
}
