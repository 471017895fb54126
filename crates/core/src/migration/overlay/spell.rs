//! CEL text for the rules that the overlay writes, and the check that the server takes them.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::is_untyped;
use crate::apiserver::cel::{escape, lint};
use crate::finding::has_errors;
use crate::kube_version::KubeVersion;
use crate::model::{CelRule, Schema, SchemaType};
use crate::path::{FieldPath, Segment};

/// `has(self.a) && has(self.a.b)`, for a `path` below `node`, which a rule calls `name`. Past a
/// list or a map, one item with the field is enough.
pub fn presence(node: &Schema, path: &[Segment], name: &str) -> Option<String> {
    let (segment, rest) = path.split_first()?;
    let child = node.child(segment)?;
    let and_below = |test: Option<String>, value: &str| {
        let below = if rest.is_empty() { None } else { Some(presence(child, rest, value)?) };
        Some(Vec::from_iter(test.into_iter().chain(below)).join(" && "))
    };
    let item = format!("i{}", rest.len());
    let tests = match segment {
        Segment::Key(key) => {
            let value = value(node, &path[..1], name)?;
            let test = match node.properties.contains_key(key) {
                // CEL does not know an untyped field, but finds it at run time.
                true if is_untyped(child) => format!("has(dyn({name}).{})", escape(key)?),
                true => format!("has({value})"),
                false => format!("{} in {name}", json!(key)),
            };
            return and_below(Some(test), &value);
        }
        Segment::Values if rest.is_empty() => return Some(format!("size({name}) > 0")),
        Segment::Values => and_below(None, &format!("{name}[{item}]")),
        Segment::Items => and_below(None, &item),
        Segment::Match { key, value } => {
            let key = format!("{item}.{}", escape(key)?);
            and_below(Some(format!("has({key}) && {key} == {}", json!(value))), &item)
        }
        Segment::Index(_) => None,
    };
    Some(format!("{name}.exists({item}, {})", tests?))
}

/// `self.a.b`, for a path of keys.
pub fn value(mut node: &Schema, path: &[Segment], name: &str) -> Option<String> {
    let mut text = name.to_owned();
    for segment in path {
        let key = segment.as_key()?;
        text += &match node.properties.contains_key(key) {
            true => format!(".{}", escape(key)?),
            false => format!("[{}]", json!(key)),
        };
        node = node.child(segment)?;
    }
    Some(text)
}

/// A value of `node`.
pub fn literal(value: &Value, node: Option<&Schema>) -> String {
    let child = |segment| node.and_then(|node| node.child(&segment));
    let format = node.and_then(|node| node.format.as_deref());
    match value {
        Value::String(_) if format == Some("duration") => format!("duration({value})"),
        Value::String(_) if format == Some("date-time") => format!("timestamp({value})"),
        Value::Number(_) if node.is_some_and(|node| node.is(SchemaType::Number)) => {
            format!("double({value})")
        }
        // The server wants the members of a literal to have one type.
        Value::Array(items) => {
            let item = |item| format!("dyn({})", literal(item, child(Segment::Items)));
            format!("dyn([{}])", Vec::from_iter(items.iter().map(item)).join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: dyn({})", json!(key), literal(value, child(Segment::key(key))))
            };
            format!("dyn({{{}}})", Vec::from_iter(fields.iter().map(field)).join(", "))
        }
        _ => value.to_string(),
    }
}

/// `(rule)`, also if the rule ends in a comment.
pub fn enclosed(rule: &str) -> String {
    format!("({rule}{})", if rule.contains("//") { "\n" } else { "" })
}

/// A use of `self` or `oldSelf` in a rule, with the fields that it selects.
pub struct Use<'a> {
    pub name: &'a str,
    /// As they are written: `a`, or `?a`.
    pub fields: Vec<&'a str>,
    /// Whether it stands alone in `has(…)`.
    pub is_test: bool,
    /// Whether the last of the fields is a function.
    pub is_call: bool,
}

impl Use<'_> {
    pub fn text(&self) -> String {
        [&[self.name], &self.fields[..]].concat().join(".")
    }

    /// `value` in the place of the name and the first `count` fields.
    pub fn rebased(&self, count: usize, value: &str) -> String {
        let text = [&[value], &self.fields[count..]].concat().join(".");
        if self.is_test { format!("has({text})") } else { text }
    }
}

/// `rule`, with each use replaced for which `replace` gives a text.
pub fn rewrite(rule: &str, mut replace: impl FnMut(&Use<'_>) -> Option<String>) -> String {
    static USE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let text = r#"'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|//.*"#;
        let field = r"(\bhas\(\s*)?\b(self|oldSelf)\b((?:\s*\.\??\w+)*)(\s*[()])?";
        Regex::new(&format!("{text}|{field}")).ok()
    });
    let Some(pattern) = &*USE else { return rule.to_owned() };
    let replaced = pattern.replace_all(rule, |found: &Captures<'_>| {
        let [before, name, fields, after] =
            [1, 2, 3, 4].map(|group| found.get(group).map_or("", |it| it.as_str()));
        let fields = fields.split('.').skip(1).map(str::trim).collect();
        let is_test = !before.is_empty() && after.ends_with(')');
        let one = Use { name, fields, is_test, is_call: after.ends_with('(') };
        match Some(&one).filter(|_| !name.is_empty()).and_then(&mut replace) {
            Some(text) if is_test => text,
            Some(text) => format!("{before}{text}{after}"),
            None => found[0].to_owned(),
        }
    });
    replaced.into_owned()
}

/// A rule of the node at `path` below `node`, as a rule of `node` would say it.
pub fn from_above(rule: &str, node: &Schema, path: &[Segment]) -> Option<String> {
    let below = value(node, path, "")?;
    Some(rewrite(rule, |it| Some(it.rebased(0, &format!("{}{below}", it.name)))))
}

/// Whether the server compiles `rules` at `path`, and finds them cheap enough.
pub fn fits(root: &Schema, path: &FieldPath, rules: &[CelRule]) -> bool {
    let nodes: Option<Vec<_>> = path.ancestors().map(|path| root.at(&path)).collect();
    let typed = nodes.filter(|nodes| !nodes.iter().any(|node| is_untyped(node)));
    let Some((own, above)) = typed.as_deref().and_then(<[_]>::split_last) else { return false };
    let mut node = (*own).clone();
    node.for_each_mut(&mut |below| below.validations.clear());
    node.validations = rules.to_vec();
    for (parent, segment) in above.iter().zip(path.segments()).rev() {
        let mut bare = Schema {
            schema_type: parent.schema_type.clone(),
            list_type: parent.list_type.clone(),
            list_map_keys: parent.list_map_keys.clone(),
            max_items: parent.max_items,
            max_properties: parent.max_properties,
            ..Schema::default()
        };
        match segment {
            Segment::Key(key) if parent.properties.contains_key(key) => {
                bare.properties.insert(key.clone(), node);
            }
            Segment::Key(_) | Segment::Values => bare.additional_properties = Some(node.into()),
            _ => bare.items = Some(node.into()),
        }
        node = bare;
    }
    // Releases estimate costs differently, and the CRD has to install on each.
    [KubeVersion { minor: 32 }, KubeVersion::NEWEST_KNOWN]
        .into_iter()
        .all(|release| !has_errors(&lint(&node, release)))
}
