//! Seeded schemas, and values that mostly fit them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const FIELDS: [&str; 5] = ["a", "b", "c", "name", "x-y"];
const WORDS: [&str; 9] = ["a", "ab", "abc", "b", "A", "", "é漢", "abcdefgh", "50%"];

/// Another `SEED` explores other cases.
pub fn seeded(stream: u64) -> Rng {
    let seed: u64 = std::env::var("SEED").map_or(0, |seed| seed.parse().unwrap());
    Rng::with_seed(seed * 1000 + stream)
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// One item of a JSON list.
pub fn one_of(random: &mut Rng, choices: &Value) -> Value {
    pick(random, choices.as_array().unwrap())
}

pub fn merge(into: &mut Value, more: Value) {
    let Value::Object(more) = more else { panic!("{more} is not an object") };
    into.as_object_mut().unwrap().extend(more);
}

/// The pointer of each value in `value`, its own included.
pub fn pointers(value: &Value) -> Vec<String> {
    let below =
        |step: String, child| pointers(child).into_iter().map(move |rest| format!("/{step}{rest}"));
    let mut found = vec![String::new()];
    for (key, child) in value.as_object().into_iter().flatten() {
        found.extend(below(key.replace('/', "~1"), child));
    }
    for (index, child) in value.as_array().into_iter().flatten().enumerate() {
        found.extend(below(index.to_string(), child));
    }
    found
}

pub fn crd(group: &str, plural: &str, root: Value) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "names": {"kind": format!("K{plural}"), "plural": plural},
            "scope": "Namespaced",
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": root}},
            ],
        },
    })
}

/// A structural schema. `has_old_self` says whether its rules may use `oldSelf`.
pub fn schema(random: &mut Rng, depth: usize, has_old_self: bool) -> Value {
    let mut node = match random.u8(..if depth == 0 { 10 } else { 20 }) {
        0..10 => leaf(random),
        10..14 => object(random, depth, has_old_self),
        14..18 => list(random, depth, has_old_self),
        _ => {
            let values = schema(random, depth - 1, has_old_self);
            json!({
                "type": "object", "additionalProperties": values, "maxProperties": random.u8(2..5),
            })
        }
    };
    if random.u8(..8) == 0 {
        node["nullable"] = true.into();
    }
    if random.u8(..3) == 0 {
        add_rule(random, &mut node, has_old_self);
    }
    if random.u8(..6) == 0 {
        node["default"] = value(random, &node, 0);
    }
    node
}

fn leaf(random: &mut Rng) -> Value {
    let int_or_string = json!([{"type": "integer"}, {"type": "string"}]);
    let leaves = json!([
        {"type": "string", "maxLength": 8}, {"type": "string", "minLength": 1, "maxLength": 3},
        {"type": "string", "pattern": "^\\w*$", "maxLength": 8},
        {"type": "string", "enum": ["a", "ab", "A"]}, {"type": "string", "format": "date-time"},
        {"type": "string", "format": "duration"}, {"type": "string", "format": "k8s-short-name"},
        {"type": "string", "not": {"enum": ["b"]}},
        {"type": "string", "anyOf": [{"format": "ipv4"}, {"maxLength": 3}]}, {"type": "integer"},
        {"type": "integer", "format": "int32", "minimum": 0, "maximum": 10},
        {"type": "integer", "minimum": 0.5, "maximum": 7, "exclusiveMaximum": true},
        {"type": "integer", "multipleOf": 2}, {"type": "integer", "enum": [0, 1, 2]},
        {"type": "number"},
        {"type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": 10.5},
        {"type": "number", "multipleOf": 0.1}, {"type": "number", "enum": [1, 2.5]},
        {"type": "number", "oneOf": [{"maximum": 2}, {"minimum": 2}]}, {"type": "boolean"},
        {"type": "object"}, {"type": "object", "additionalProperties": true},
        {"type": "object", "additionalProperties": false},
        {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-embedded-resource": true},
        {"x-kubernetes-preserve-unknown-fields": true},
        {"x-kubernetes-int-or-string": true, "anyOf": int_or_string, "pattern": "^[0-9]+%$"},
        {"x-kubernetes-int-or-string": true, "enum": [1, "A"]},
    ]);
    one_of(random, &leaves)
}

pub fn object(random: &mut Rng, depth: usize, has_old_self: bool) -> Value {
    let mut node = json!({"type": "object", "properties": {}});
    for name in &FIELDS[..random.usize(2..=FIELDS.len())] {
        node["properties"][name] = schema(random, depth - 1, has_old_self);
    }
    let (a, b) = (json!({"required": ["a"]}), json!({"required": ["b"]}));
    let extras = json!([
        {}, {}, {}, a, b, {"required": ["a", "b"]}, {"minProperties": 1}, {"maxProperties": 3},
        {"oneOf": [a, b]}, {"anyOf": [a, b]},
        {"allOf": [a, {"properties": {"b": {"maxLength": 2}}}]}, {"not": {"required": ["a", "c"]}},
        {"x-kubernetes-map-type": "atomic"}, {"x-kubernetes-preserve-unknown-fields": true},
        {"x-kubernetes-embedded-resource": true},
    ]);
    merge(&mut node, one_of(random, &extras));
    node
}

fn list(random: &mut Rng, depth: usize, has_old_self: bool) -> Value {
    let mut node =
        json!({"type": "array", "maxItems": random.u8(2..6), "minItems": random.u8(..2)});
    let more = match random.u8(..8) {
        0..3 => {
            let mut items = object(random, depth, has_old_self);
            items["required"] = json!(["name"]);
            items["properties"]["name"] = json!({"type": "string", "maxLength": 8});
            items["properties"]["port"] = json!({"type": "integer", "default": 1});
            let keys = one_of(random, &json!([["name"], ["name", "port"]]));
            json!({
                "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys, "items": items,
            })
        }
        3..5 => {
            let mut items = leaf(random);
            if items["type"] == "object" {
                items["x-kubernetes-map-type"] = "atomic".into();
            }
            json!({"x-kubernetes-list-type": "set", "items": items})
        }
        5 => {
            json!({
                "x-kubernetes-preserve-unknown-fields": true,
                "items": schema(random, depth - 1, false),
            })
        }
        _ => json!({"items": schema(random, depth - 1, false)}),
    };
    merge(&mut node, more);
    node
}

pub fn add_rule(random: &mut Rng, node: &mut Value, has_old_self: bool) {
    let has = |field: &str| node["properties"][field]["type"].is_string();
    let rules: &[&str] = match (node["type"].as_str(), node["format"].as_str()) {
        (Some("string"), Some("duration")) => &["self < duration('2h')", "self >= oldSelf"],
        (Some("string"), Some("date-time")) => &["self.getFullYear() > 2000", "self >= oldSelf"],
        (Some("string"), _) => &[
            "self != 'b'",
            "self.size() != 3",
            "self.lowerAscii() == self",
            "!self.matches('^[0-9]')",
            "self == oldSelf",
            "self.startsWith(oldSelf)",
        ],
        (Some("integer"), _) => {
            &["self != 2", "20 / self > 1", "self in [0, 1, 2, 4]", "self >= oldSelf"]
        }
        (Some("number"), _) => &["self < 9.5", "self * 2.0 != 5.0", "self == oldSelf"],
        (Some("boolean"), _) => &["self", "self || !oldSelf"],
        (Some("array"), _) if node["items"]["type"] == "integer" => {
            &["self.sum() < 9", "self.isSorted()"]
        }
        (Some("array"), _) if node["items"]["type"].is_string() => {
            &["self.size() != 2", "self.all(x, self.exists_one(y, x == y))", "self == oldSelf"]
        }
        (Some("object"), _) if has("a") && has("b") => &[
            "has(self.a) || has(self.b)",
            "!has(self.a) || has(self.b)",
            "!has(oldSelf.a) || has(self.a)",
            "self.?a == oldSelf.?a",
            "!oldSelf.hasValue() || has(oldSelf.value().b) == has(self.b)",
        ],
        (Some("object"), _) if node["additionalProperties"]["type"].is_string() => {
            &["!('c' in self)", "self.all(key, key.size() < 4)", "oldSelf.all(key, key in self)"]
        }
        _ if node["x-kubernetes-int-or-string"] == true => &["type(self) == string || self < 5"],
        _ => return,
    };
    let rule = pick(random, rules);
    if has_old_self || !rule.contains("oldSelf") {
        let optional = rule.contains("hasValue").then_some(true);
        node["x-kubernetes-validations"] = json!([{"rule": rule, "optionalOldSelf": optional}]);
    }
}

pub fn any_value(random: &mut Rng) -> Value {
    let values = json!([
        null, null, true, 0, 1, -3, 65, 1.5, 2.000000000001, 1099511627776_i64, 1e30, "", "a", "1",
        "abcdefghi", [], [1], [null], ["a", "a"], [{"a": {"b": 1}}], {}, {"a": null},
        {"other": {"deep": 1}},
    ]);
    one_of(random, &values)
}

/// A value of the schema's shape. Each part is arbitrary with a chance of `faults` in 100.
pub fn value(random: &mut Rng, schema: &Value, faults: u8) -> Value {
    if random.u8(..100) < faults {
        return any_value(random);
    }
    if schema["enum"].is_array() {
        return one_of(random, &schema["enum"]);
    }
    match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("string"), Some("duration")) => pick(random, &["90m", "1d", "5s"]).into(),
        (Some("string"), Some("date-time")) => {
            pick(random, &["2024-05-01T12:00:00Z", "1999-12-31T23:30:00.5-01:00"]).into()
        }
        (Some("string"), _) => {
            let most = if random.bool() { 2 } else { WORDS.len() };
            pick(random, &WORDS[..most]).into()
        }
        (Some("integer"), _) => pick(random, &[0, 1, 2, 4, 4, 4, 6, 7]).into(),
        (Some("number"), _) => one_of(random, &json!([0.3, 0.7, 0.7, 2, 2.5, 10.5, -0.3])),
        (Some("boolean"), _) => (random.u8(..4) > 0).into(),
        (Some("array"), _) => {
            let length = pick(random, &[0, 1, 1, 1, 2, 2, 3]);
            (0..length).map(|_| value(random, &schema["items"], faults)).collect()
        }
        (Some("object"), _) => fields(random, schema, faults).into(),
        _ if schema["x-kubernetes-int-or-string"] == true => one_of(random, &json!([1, 7, "50%"])),
        _ => any_value(random),
    }
}

fn fields(random: &mut Rng, schema: &Value, faults: u8) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, child) in schema["properties"].as_object().into_iter().flatten() {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        if random.u8(..100) < if is_required { 100 - faults } else { 45 } {
            fields.insert(name.clone(), value(random, child, faults));
        }
    }
    if schema["additionalProperties"].is_object() {
        for _ in 0..random.u8(..4) {
            let entry = value(random, &schema["additionalProperties"], faults);
            fields.insert(pick(random, &FIELDS).into(), entry);
        }
    } else if faults > 0 && random.u8(..8) == 0 {
        fields.insert("unknown".into(), any_value(random));
    }
    if schema["x-kubernetes-embedded-resource"] == true {
        let api_versions = ["v1", "example.com/v1", "v1", "v1", "v1", "v1", "", "a/b/c"];
        fields.insert("apiVersion".into(), pick(random, &api_versions).into());
        fields
            .insert("kind".into(), pick(random, &["Pod", "Pod", "Pod", "Pod", "a-B", "1x"]).into());
        fields.insert("metadata".into(), metadata(random, 2));
    }
    fields
}

/// Metadata that is out of the ordinary once in `rarity` times.
pub fn metadata(random: &mut Rng, rarity: u8) -> Value {
    let owner = |name: &str| {
        json!({
            "apiVersion": "v1", "kind": "Pod", "name": name, "uid": name, "controller": true,
        })
    };
    let choices = json!([
        {"labels": {"example.com/a": "b", "c": null}}, {"labels": {}}, {"labels": {"a b": "c"}},
        {"labels": {"a": "-b"}}, {"labels": {"Example.com/a": ""}},
        {"annotations": {"Example.com/a": "b c"}}, {"annotations": {"a/b/c": ""}},
        {"annotations": null}, {"finalizers": ["example.com/a"]},
        {"finalizers": ["orphan", "foregroundDeletion"]}, {"finalizers": [null]}, {"other": 1},
        {"ownerReferences": [owner("a")]}, {"ownerReferences": [owner("a"), owner("b")]},
        {"ownerReferences": [{"kind": "Pod"}]}, {"generateName": "a-"}, {"generateName": "A_"},
        {"generateName": "a/"}, {"creationTimestamp": null},
        {"creationTimestamp": "2024-05-01T12:00:00.5+02:00"}, {"labels": {"a": true}},
        {"annotations": []}, {"creationTimestamp": "now"},
    ]);
    if random.u8(..rarity) == 0 { one_of(random, &choices) } else { json!({}) }
}
