use super::*;

/// How many objects a schema takes, and the fields that they leave out.
fn filled(root: Value) -> (usize, Vec<String>) {
    let version = json!({
        "name": "v1", "served": true, "storage": true,
        "subresources": {"status": {}}, "schema": {"openAPIV3Schema": root},
    });
    let spec = json!({"group": "example.com", "names": {"kind": "A"}, "versions": [version]});
    let crd = Crd::from_value(&json!({"spec": spec})).unwrap();
    let (version, kube) = (&crd.spec.versions[0], KubeVersion::default());
    let objects = objects(&crd, version, kube);
    for object in &objects {
        assert!(Outcome::of(&Validator::new(&crd, kube), object, None).is_clean(), "{object}");
    }
    let unfilled = unfilled(version.root().unwrap(), &Vec::from_iter(&objects));
    (objects.len(), unfilled.iter().map(ToString::to_string).collect())
}

fn object(properties: Value, rules: &[&str]) -> Value {
    let rules: Value = rules.iter().map(|rule| json!({"rule": rule})).collect();
    json!({"type": "object", "properties": properties, "x-kubernetes-validations": rules})
}

#[test]
fn one_object_fills_a_schema_without_rules() {
    let mut port = object(json!({"name": {"type": "string", "pattern": "^[a-z]+$"}}), &[]);
    port["properties"]["number"] = json!({"type": "integer", "minimum": 1024, "maximum": 2000});
    let spec = json!({
        "ports": {
            "type": "array", "items": port,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        },
        "three": {"type": "array", "minItems": 3, "items": {"type": "string"}},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "since": {"type": "string", "format": "date-time"},
        "pod": {
            "type": "object", "x-kubernetes-embedded-resource": true,
            "x-kubernetes-preserve-unknown-fields": true,
        },
    });
    let status = object(json!({"ready": {"type": "boolean"}}), &[]);
    let root = object(json!({"spec": object(spec, &[]), "status": status}), &[]);
    assert_eq!(filled(root), (2, vec![]));
}

#[test]
fn fields_that_rules_tie_together_or_keep_apart_are_all_set() {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let fields = json!({
        "a": text, "b": text, "max": number, "min": number, "s3": text,
        "type": {"type": "string", "enum": ["Disk", "Bucket"]},
        "inner": object(json!({"x": text, "y": text, "z": text}), &[]),
    });
    for rule in [
        "!(has(self.a) && has(self.b))",
        "has(self.a) == has(self.b)",
        "has(self.a) != has(self.b)",
        "!has(self.a) || self.a == 'only'",
        "!has(self.min) || !has(self.max) || self.min < self.max",
        "has(self.s3) == (has(self.type) && self.type == 'Bucket')",
        "!has(self.inner) || !(has(self.inner.x) && has(self.inner.z))",
    ] {
        let root = object(json!({"spec": object(fields.clone(), &[rule])}), &[]);
        assert_eq!(filled(root).1, [""; 0], "{rule}");
    }
}

#[test]
fn a_prescribed_name_is_found_and_a_forbidden_field_is_named() {
    let fields = json!({"a": {"type": "string"}, "b": {"type": "string"}});
    let spec = object(fields, &["!has(self.b)"]);
    let root = object(json!({"spec": spec}), &["self.metadata.name == 'cluster'"]);
    assert_eq!(filled(root).1, ["spec.b"]);
}
