//! The frozen samples of the stored formats. See tests/fixtures/released.

use crdsmith_core::conversion::Converter;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Run, Scratch, repository};

const ANNOTATION: &str = "crdsmith/conversion";

fn samples() -> Scratch {
    samples_in("v1")
}

fn samples_in(directory: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/released").join(directory), ".");
    scratch
}

/// Reads the config and its migrations, and needs neither cargo nor helm.
fn migrate(scratch: &Scratch, object: &Value) -> Run {
    scratch.run_with_stdin(&["migrate", "files", "--write", "-"], object.to_string())
}

/// A JSON pointer to each value that the format gives a type.
fn typed_leaves(value: &Value, at: String) -> Vec<String> {
    let takes_anything = ["/values", "/sample", "/expect", "/item"];
    match value {
        _ if takes_anything.iter().any(|key| at.ends_with(key)) => Vec::new(),
        Value::Object(fields) => (fields.iter())
            .flat_map(|(key, child)| {
                typed_leaves(child, format!("{at}/{}", key.replace('/', "~1")))
            })
            .collect(),
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(index, item)| typed_leaves(item, format!("{at}/{index}")))
            .collect(),
        _ => vec![at],
    }
}

#[test]
fn a_version_1_config_opens_whole() {
    assert!(keys_read(samples()) > 80);
    assert!(keys_read(samples_in("c6a4d3b")) > 30);
}

/// Checks that every value of the config is read, and counts them.
fn keys_read(scratch: Scratch) -> usize {
    assert_eq!(migrate(&scratch, &json!({})).exits(0).json(), json!({}));

    // A key that was passed over would take a wrong value too.
    let config: Value = serde_yaml::from_str(&scratch.read("crdsmith.yaml")).unwrap();
    let write = |config: &Value| scratch.write("crdsmith.yaml", format!("{config:#}"));
    migrate(write(&config), &json!({})).exits(0);
    let leaves = typed_leaves(&config, String::new());
    for pointer in &leaves {
        let mut wrong = config.clone();
        *wrong.pointer_mut(pointer).unwrap() = json!([[[1]]]);
        let run = migrate(write(&wrong), &json!({}));
        assert!(run.stderr.contains("config-invalid"), "{pointer} is not read:\n{run}");
    }
    leaves.len()
}

#[test]
fn a_version_1_migration_file_opens_whole() {
    let before = json!({
        "apiVersion": "example.com/v1", "kind": "Gadget",
        "metadata": {"name": "a", "annotations": {"example.com/tier": "gold"}},
        "spec": {
            "pools": [{"name": "a", "pod": {"zone": "z"}}, {"name": "b", "spare": 1}],
            "box": {"size": 1}, "disks": {"d": {"legacy": 1, "bus": "scsi"}},
            "mode": "fast", "audit": true, "host": "h", "taints": ["gpu"], "tags": ["t"],
            "ports": [{"name": "web", "number": 80}], "users": {"u": {"id": 7}}, "img": "i",
        },
    });
    let after = json!({
        "apiVersion": "example.com/v2", "kind": "Gadget", "metadata": {"name": "a"},
        "spec": {
            "pools": [{"name": "a", "zone": "z", "tier": "gold"}, {"name": "b"}],
            "box": {}, "size": 1, "disks": {"d": {"bus": "scsi"}},
            "mode": "Fast", "audit": "Enabled", "host": ["h"], "tags": ["base", "t"],
            "taints": [{"key": "gpu", "operator": "Exists"}],
            "ports": {"web": {"number": 80}}, "users": [{"name": "u", "id": 7}], "image": "i",
            "region": "north", "tls": {"mode": 420}, "net": {"rules": [{"port": 1}]},
        },
    });
    assert_eq!(migrate(&samples(), &before).exits(0).json(), after);
}

#[test]
fn the_steps_and_keys_that_c6a4d3b_added_open_whole() {
    let scratch = samples_in("c6a4d3b");
    let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec});
    let before = json!({
        "drain": {"timeout": "2m"}, "port": "80", "img": "old", "image": "new", "mode": "slow",
    });
    let after =
        json!({"drain": {}, "timeoutSeconds": 120, "port": 80, "image": "new", "mode": "Safe"});
    assert_eq!(migrate(&scratch, &widget(before)).exits(0).json(), widget(after));

    let gadget = |group| json!({"apiVersion": format!("{group}/v1"), "kind": "Gadget"});
    assert_eq!(migrate(&scratch, &gadget("example.com")).exits(0).json(), gadget("example.org"));
}

#[test]
fn files_of_a_later_version_are_refused() {
    for (file, what) in [("crdsmith.yaml", "config"), ("migration.yaml", "migration")] {
        let scratch = samples();
        scratch.edit(file, "version: 1", "version: 2\nnovel: true");
        migrate(&scratch, &json!({})).exits(2).says(&format!("{file}:1")).says(&format!(
            "this {what} has version 2, and this crdsmith reads version 1; upgrade crdsmith"
        ));
    }
}

#[test]
#[cfg(feature = "cluster")]
fn a_backup_of_a_later_version_is_refused() {
    let scratch = samples();
    scratch.edit("backup.jsonl", r#""version":1"#, r#""version":2"#);
    let run = scratch.run(&["migrate", "restore", "backup.jsonl"]).exits(2);
    run.says("backup.jsonl is a version 2 backup, and this crdsmith reads version 1; upgrade");
}

fn convert(object: Value, version: &str) -> Value {
    let converter = Converter::new([samples().read("to-v1.yaml")]).unwrap();
    let crd = std::fs::read_to_string(repository("tests/fixtures/conversion/crd.yaml")).unwrap();
    converter.with_crds(&crd).unwrap().convert(object, &format!("example.com/{version}")).unwrap()
}

fn object(file: &str) -> Value {
    serde_json::from_str(&samples().read(file)).unwrap()
}

#[test]
fn a_version_1_conversion_annotation_opens_whole() {
    // Only its digest finds the rule that has changed places.
    let mut stored = object("converted.json");
    stored["spec"]["rules"].as_array_mut().unwrap().reverse();
    let old = convert(stored, "v1beta1");
    let spec = json!({
        "pools": [{"name": "a", "legacy": null}],
        "rules": [{"port": 2}, {"port": 1, "note": "n"}],
        "disks": [{"id": "z"}, {"id": "b"}],
    });
    assert_eq!([&old["metadata"], &old["spec"]], [&json!({"name": "a"}), &spec]);

    // The server prunes `zone`, which v1beta1 lacks.
    let mut stored = object("converted-back.json");
    stored["spec"] = json!({"host": "a"});
    let new = convert(stored, "v1");
    assert_eq!(new["spec"], json!({"host": ["a", "b"], "zone": "south"}));
    let annotation = new["metadata"]["annotations"][ANNOTATION].as_str().unwrap();
    assert_eq!(annotation, "edited by hand");

    // The server has filled in defaults since the digests were taken.
    let mut stored = object("converted.json");
    (0..2).for_each(|index| stored["spec"]["rules"][index]["protocol"] = "TCP".into());
    assert_eq!(convert(stored, "v1beta1")["spec"]["rules"][0]["note"], "n");
}

#[test]
fn a_refused_value_stays_in_the_annotation_and_out_of_the_object() {
    let stored: Value =
        serde_json::from_str(&samples_in("refused").read("converted.json")).unwrap();
    let old = convert(stored.clone(), "v1beta1");
    assert_eq!(old["spec"], json!({"rules": [{"port": 1, "note": "n"}, {"port": 2}]}));
    assert_eq!(convert(old, "v1"), stored);
}

/// Failing instead would fail every list of the kind.
#[test]
fn a_conversion_annotation_of_a_later_version_is_not_applied_and_stays_whole() {
    let later = samples().read("converted.json").replace(r#"\"version\":1"#, r#"\"version\":2"#);
    let later: Value = serde_json::from_str(&later).unwrap();
    let old = convert(later.clone(), "v1beta1");
    assert_eq!(old["spec"]["rules"], later["spec"]["rules"]);
    assert_eq!(convert(old, "v1"), later);
}
