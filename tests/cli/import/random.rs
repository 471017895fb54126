//! CRDs that nobody foresaw, each of which the API server accepts.

use fastrand::Rng;
use serde_json::{Value, json};

const WORDS: [&str; 24] = [
    "spec",
    "status",
    "metadata",
    "items",
    "type",
    "Self",
    "self",
    "value",
    "Option",
    "name",
    "TLS",
    "IPs",
    "v2",
    "10",
    "9",
    "-",
    "_",
    ".",
    "é",
    "rules",
    "mod",
    "extra",
    "X",
    "Configuration",
];

const LINES: [&str; 16] = [
    "Plain text.",
    "",
    "  indented",
    "trailing ",
    "+optional",
    "TODO later",
    "---",
    "# Heading",
    "```",
    "- item",
    "> quote",
    "*/",
    "\ttab",
    "a \"quote\" and a \\",
    "日本語",
    "[a]: b",
];

pub fn crd(rng: &mut Rng, number: usize) -> Value {
    let mut root = json!({"type": "object", "properties": {"spec": object(rng, 3)}});
    root["properties"]["status"] = object(rng, 2);
    describe(rng, &mut root);
    let (kind, plural) = (format!("Random{number}"), format!("random{number}s"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.random.example.com")},
        "spec": {
            "group": "random.example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}},
            ],
        },
    })
}

fn name(rng: &mut Rng) -> String {
    let words = if rng.u8(..8) == 0 { rng.usize(8..24) } else { rng.usize(1..3) };
    (0..words).map(|_| rng.choice(WORDS).unwrap()).collect()
}

fn text(rng: &mut Rng) -> String {
    Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.choice(LINES).unwrap())).join("\n")
}

fn describe(rng: &mut Rng, node: &mut Value) {
    if let Some(text) = Some(text(rng)).filter(|text| !text.is_empty() && rng.bool()) {
        node["description"] = text.into();
    }
}

/// Gives the node each of the keywords now and then.
fn sprinkle(rng: &mut Rng, mut node: Value, keywords: Value) -> Value {
    for (keyword, value) in keywords.as_object().unwrap() {
        if rng.u8(..5) == 0 {
            node[keyword] = value.clone();
        }
    }
    node
}

fn object(rng: &mut Rng, depth: usize) -> Value {
    let mut object = json!({"type": "object"});
    let mut required = Vec::new();
    for _ in 0..rng.usize(1..6) {
        let name = name(rng);
        object["properties"][&name] = node(rng, depth);
        if rng.u8(..3) == 0 && !required.contains(&name) {
            required.push(name);
        }
    }
    if !required.is_empty() {
        object["required"] = required.into();
    }
    let keywords = json!({
        "x-kubernetes-preserve-unknown-fields": true,
        "x-kubernetes-map-type": "atomic",
        "minProperties": 1,
    });
    sprinkle(rng, object, keywords)
}

fn node(rng: &mut Rng, depth: usize) -> Value {
    let (node, keywords) = match rng.u8(..if depth == 0 { 7 } else { 14 }) {
        0 => (json!({"type": "boolean"}), json!({"default": false})),
        1 => (
            json!({"type": "integer"}),
            json!({"format": rng.choice(["int32", "int64", "uint8"]), "minimum": -1, "default": 0}),
        ),
        2 => {
            (json!({"type": "number"}), json!({"format": "float", "maximum": 1e21, "example": 1.5}))
        }
        3 => (json!({"type": "string", "enum": [name(rng), text(rng)]}), json!({"maxLength": 999})),
        4 => (
            json!({"type": "string"}),
            json!({"format": "date-time", "pattern": "^\\d`?\"$", "not": {"enum": [""]}}),
        ),
        5 => (
            json!({"x-kubernetes-int-or-string": true}),
            json!({"anyOf": [{"type": "integer"}, {"type": "string"}], "default": "1", "maxLength": 3}),
        ),
        6 => (json!({"x-kubernetes-preserve-unknown-fields": true}), json!({"type": "object"})),
        7..=8 => (
            json!({"type": "array", "items": node(rng, depth - 1)}),
            json!({"maxItems": 3, "x-kubernetes-list-type": "atomic", "default": []}),
        ),
        9..=10 => (
            json!({"type": "object", "additionalProperties": node(rng, depth - 1)}),
            json!({"maxProperties": 3, "default": {}}),
        ),
        _ => (object(rng, depth - 1), json!({})),
    };
    let mut node = sprinkle(rng, node, keywords);
    describe(rng, &mut node);
    let title = format!("T{}", text(rng));
    sprinkle(rng, node, json!({"nullable": true, "title": title}))
}
