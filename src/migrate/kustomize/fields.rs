//! Selectors and field paths: the `target` of a patch, `replacements`, `vars` and field specs.

use crdsmith_core::model::split_api_version;
use regex::Regex;
use serde_json::{Value, json};

use super::identity;
use crate::migrate::route::{Route, Run};

/// Whether the selector picks the object. Each of its fields is a regular expression.
pub fn selects(selector: &Value, object: &Value) -> bool {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = split_api_version(api_version);
    let kind = object["kind"].as_str().unwrap_or_default();
    [("group", group), ("version", version), ("kind", kind), ("apiVersion", api_version)]
        .into_iter()
        .all(|(key, text)| fits(field(selector, key), text))
}

pub fn fits(pattern: &Value, text: &str) -> bool {
    match pattern.as_str().unwrap_or_default() {
        pattern if pattern.is_empty() || pattern == text => true,
        pattern if pattern.chars().all(char::is_alphanumeric) => false,
        pattern => Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(text)),
    }
}

/// The route of the objects that a selector picks. Where none of its kind is in sight, as with a
/// remote base, the selector has to say enough by itself.
pub fn route_of<'a>(selector: &Value, objects: &[Value], run: Run<'a>) -> Option<Route<'a>> {
    selector.as_object()?;
    let (named, others): (Vec<_>, Vec<_>) = objects
        .iter()
        .filter(|object| selects(selector, object))
        .partition(|object| identity::fits(selector, object));
    // A prefix or a label from another layer may be what makes the name fit.
    let picked = if named.is_empty() && selector["kind"].is_string() { others } else { named };
    if !picked.is_empty() {
        return picked.into_iter().find_map(|object| run.route(object));
    }
    run.migrations.iter().map(|migration| &migration.target).find_map(|target| {
        let text = |key: &str| selector[key].as_str();
        let (group, version) = text("apiVersion").map(split_api_version).unzip();
        let within = target.version.as_deref().or(Some("")).filter(|_| !target.is_across());
        let version = version.or(text("version")).or(within)?;
        let group = group.or(text("group")).or(target.group.as_deref()).unwrap_or_default();
        let api_version =
            if group.is_empty() { version.into() } else { format!("{group}/{version}") };
        run.route(&json!({"apiVersion": api_version, "kind": text("kind")?}))
    })
}

/// Gives the selector the new group and version, where it would no longer match.
pub fn relabel(selector: &mut Value, route: &Route<'_>) {
    let api_version = route.end["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = split_api_version(api_version);
    for (key, new) in [("group", group), ("version", version), ("apiVersion", api_version)] {
        if let Some(old) = field_mut(selector, key).filter(|old| !fits(old, new)) {
            *old = new.into();
        }
    }
}

/// kustomize reads the keys of its own files in any case.
pub fn field<'a>(value: &'a Value, key: &str) -> &'a Value {
    let mut fields = value.as_object().into_iter().flatten();
    fields.find(|(name, _)| name.eq_ignore_ascii_case(key)).map_or(&Value::Null, |(_, found)| found)
}

pub fn field_mut<'a>(value: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    let mut fields = value.as_object_mut()?.iter_mut();
    fields.find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, found)| found)
}

pub fn items<'a>(value: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    field_mut(value, key).and_then(Value::as_array_mut).into_iter().flatten()
}

pub fn follow_replacement(replacement: &mut Value, objects: &[Value], run: Run<'_>) {
    if let Some(source) = replacement.get_mut("source")
        && let Some(route) = route_of(source, objects, run)
    {
        relabel(source, &route);
        field_mut(source, "fieldPath").into_iter().for_each(|path| follow_dotted(path, &route));
    }
    for target in items(replacement, "targets") {
        if let Some(route) = route_of(&target["select"], objects, run) {
            relabel(&mut target["select"], &route);
            items(target, "fieldPaths").for_each(|path| follow_dotted(path, &route));
        }
        for rejected in items(target, "reject") {
            route_of(rejected, objects, run).inspect(|route| relabel(rejected, route));
        }
    }
}

pub fn follow_var(var: &mut Value, objects: &[Value], run: Run<'_>) {
    let Some(object) = field_mut(var, "objRef") else { return };
    let Some(route) = route_of(object, objects, run) else { return };
    relabel(object, &route);
    let path = field_mut(var, "fieldRef").and_then(|reference| field_mut(reference, "fieldPath"));
    path.into_iter().for_each(|path| follow_dotted(path, &route));
}

/// Follows every `{path: spec/a/b, kind: ...}` in a transformer or its configuration. One
/// without a kind is for all kinds.
pub fn follow_field_specs(value: &mut Value, objects: &[Value], run: Run<'_>) {
    if (value["kind"].is_string() || value["path"].is_string())
        && value.get("metadata").is_none()
        && let Some(route) = route_of(value, objects, run)
    {
        relabel(value, &route);
        if let Some(Value::String(path)) = value.get_mut("path") {
            let start = if path.starts_with('/') { "/" } else { "" };
            let parts: Vec<_> = path[start.len()..]
                .replace("\\/", "\0")
                .split('/')
                .map(|part| part.replace('\0', "/"))
                .collect();
            let new = route.path(parts.clone(), false).filter(|new| *new != parts);
            let escaped =
                new.map(|new| Vec::from_iter(new.iter().map(|part| part.replace('/', "\\/"))));
            escaped.inspect(|parts| *path = start.to_owned() + &parts.join("/"));
        }
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|one| follow_field_specs(one, objects, run))
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(|one| follow_field_specs(one, objects, run))
        }
        _ => {}
    }
}

/// `spec.ports.[name=web].number`, `metadata.labels.[a.b/c]`, or in a var `spec.ports[0].number`.
fn follow_dotted(path: &mut Value, route: &Route<'_>) {
    let Value::String(text) = path else { return };
    let (mut parts, mut is_in_brackets, mut has_attached_index) =
        (vec![String::new()], false, false);
    for c in text.chars() {
        let is_started = parts.last().is_some_and(|part| !part.is_empty());
        if (c == '.' || (c == '[' && is_started)) && !is_in_brackets {
            has_attached_index |= c == '[';
            parts.push(String::new());
        }
        is_in_brackets = c == '[' || (is_in_brackets && c != ']');
        parts
            .last_mut()
            .filter(|_| c != '.' || is_in_brackets)
            .into_iter()
            .for_each(|part| part.push(c));
    }
    let key = |part: &String| {
        let inner = part.strip_prefix('[')?.strip_suffix(']')?;
        (inner.contains('.') && !inner.contains('=')).then(|| inner.to_owned())
    };
    let parts: Vec<_> = parts.into_iter().map(|part| key(&part).unwrap_or(part)).collect();
    let Some(new) = route.path(parts.clone(), true).filter(|new| *new != parts) else { return };
    let spelled = |part: String| {
        if part.contains('.') && !part.starts_with('[') { format!("[{part}]") } else { part }
    };
    *text = new.into_iter().map(spelled).collect::<Vec<_>>().join(".");
    if has_attached_index {
        *text = text.replace(".[", "[");
    }
}
