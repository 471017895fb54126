//! Objects as Helm templates.

use std::sync::LazyLock;

use crdsmith_core::finding::Finding;
use crdsmith_core::path::{FieldPath, Segment, exact};
use crdsmith_core::yaml;
use regex::Regex;
use serde_json::Value;

use super::rules::OUTPUT_UNWRITABLE;
use crate::config::{Output, Template};

pub const RELEASE_NAMESPACE: &str = "{{ .Release.Namespace }}";

/// `object` with the labels and annotations of `output`.
pub fn with_metadata(output: &Output, mut object: Value) -> Value {
    for (map, key, value) in own_metadata(output) {
        object["metadata"][map][key] = value.as_str().into();
    }
    object
}

fn own_metadata(output: &Output) -> impl Iterator<Item = (&str, &String, &String)> {
    let maps = [("labels", &output.labels), ("annotations", &output.annotations)];
    maps.into_iter()
        .flat_map(|(map, entries)| entries.iter().map(move |(key, value)| (map, key, value)))
}

/// `object` as a document of `output`. In a template, the strings at `names` and the output's own
/// labels and annotations may hold actions; all other text renders as it is.
pub fn document(
    output: &Output,
    mut object: Value,
    names: &[FieldPath],
) -> Result<String, Box<Finding>> {
    if output.template.is_none() {
        return plain_document(&object);
    }

    // An action must be neither escaped nor folded, so a placeholder takes it through the emitter.
    let mut actions = Vec::new();
    let own = own_metadata(output)
        .map(|(map, key, _)| FieldPath::root().key("metadata").key(map).key(key));
    for path in own.chain(names.iter().cloned()) {
        if let Some(Value::String(text)) = exact::get_mut(&mut object, path.segments())
            && has_action(text)
        {
            let placeholder = format!("crdsmith-action-{}-", actions.len());
            actions.push((placeholder.clone(), std::mem::replace(text, placeholder)));
        }
    }
    let mut text = escaped(&plain_document(&object)?)?;
    for (placeholder, action) in actions {
        text = text.replacen(&placeholder, &quoted(action), 1);
    }
    Ok(text)
}

/// A template that renders as `text`.
pub fn escaped(text: &str) -> Result<String, Box<Finding>> {
    if text.contains("<no value>") {
        let message = "Helm would delete the text `<no value>` from this object";
        return Err(Finding::new(&OUTPUT_UNWRITABLE, message).help("reword that text").into());
    }
    Ok(text.replace("{{", r#"{{ "{{" }}"#))
}

/// A document that starts with `---`.
pub fn plain_document(object: &Value) -> Result<String, Box<Finding>> {
    let text =
        yaml::emit(object).map_err(|why| Finding::new(&OUTPUT_UNWRITABLE, why.to_string()))?;
    Ok(format!("---\n{text}"))
}

fn has_action(text: &str) -> bool {
    text.contains("{{")
}

/// Makes names follow a release, as kustomize's `namePrefix` and `namespace` would.
pub struct Release<'a> {
    prefix: &'a str,
    /// The namespace that stands for the release's.
    namespace: Option<&'a str>,
}

impl<'a> Release<'a> {
    pub fn new(template: &'a Template, default_namespace: Option<&'a str>) -> Self {
        Self {
            prefix: template.name_prefix.as_deref().unwrap_or("{{ .Release.Name }}-"),
            namespace: template.release_namespace.as_deref().or(default_namespace),
        }
    }

    /// For the `metadata` of an object that the chart installs.
    pub fn claim(&self, metadata: &mut Value) {
        if let Some(name) = metadata["name"].as_str().filter(|name| !has_action(name)) {
            metadata["name"] = format!("{}{name}", self.prefix).into();
        }
        if self.is_home_of(metadata) {
            metadata["namespace"] = RELEASE_NAMESPACE.into();
        }
    }

    /// For a webhook's `service`. One in another namespace is not the chart's, and stays.
    pub fn claim_service(&self, service: &mut Value) {
        if self.is_home_of(service) {
            self.claim(service);
        }
    }

    fn is_home_of(&self, named: &Value) -> bool {
        self.namespace.is_some_and(|namespace| named["namespace"] == namespace)
    }
}

/// A template action as a YAML string. One that ends in `| quote` brings its own quotes.
fn quoted(action: String) -> String {
    let pipeline = action.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
    let last_step = pipeline.and_then(|pipeline| pipeline.rsplit('|').next());
    if matches!(last_step.and_then(|step| step.split_whitespace().next()), Some("quote" | "squote"))
    {
        return action;
    }
    // Text that is already escaped for double quotes stays as it is.
    if ACTION.split(&action).all(|text| QUOTED_BODY.is_match(text)) {
        return format!("\"{action}\"");
    }
    let mut actions = ACTION.find_iter(&action).map(|found| found.as_str());
    let escaped = ACTION.split(&action).map(|text| {
        let json = Value::from(text).to_string();
        format!("{}{}", &json[1..json.len() - 1], actions.next().unwrap_or_default())
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A Go template action. Its strings and comments may hold `}}`.
pub static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)\{\{(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|/\*.*?\*/|.)*?\}\}"#)
        .expect("the pattern is valid")
});

/// What YAML allows between double quotes.
static QUOTED_BODY: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r#"[0abtnvfre"\\N_LP \t\n]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}"#;
    Regex::new(&format!(r#"^(?:[^"\\\p{{Cc}}]|[\t\n]|\\(?:{escape}))*$"#))
        .expect("the pattern is valid")
});

/// The template expression for a path in the chart's values.
pub fn chart_value(path: &FieldPath) -> String {
    let keys = path.segments().iter().filter_map(Segment::as_key);
    let is_identifier = |key: &str| {
        key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if keys.clone().all(is_identifier) {
        keys.fold(".Values".into(), |text, key| format!("{text}.{key}"))
    } else {
        keys.fold("index .Values".into(), |text, key| format!("{text} {}", Value::from(key)))
    }
}
