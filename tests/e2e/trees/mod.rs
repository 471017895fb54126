//! `migrate files` on seeded trees. After exit 0, serde_yaml, kubectl and helm have to find every
//! value. A run fails, and then writes nothing, exactly if the tree has a value that cannot follow.
//!
//! `TREE_CASES` and `TREE_SEED` choose other cases.

mod model;

use std::process::Command;

use fastrand::Rng;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use self::model::{FIELDS, Field, Values, draw, leaves, new_leaves, old_object};
use crate::server::binary;
use crate::support::{Run, Scratch};

/// Where the oracle finds an object.
enum Place {
    /// In a file at a pointer, as a value or as text.
    File(String, &'static str),
    Kustomization(&'static str),
    /// The chart's values under this override.
    Release(&'static str),
}

struct Tree {
    random: Rng,
    scratch: Scratch,
    migrated: Vec<Field>,
    objects: Vec<(Place, Values)>,
    /// Whether there is a value that no run can migrate.
    is_stuck: bool,
}

impl Tree {
    fn write(&mut self, file: &str, value: &Value) {
        let text = match self.random.u8(..4) {
            0 => format!("{value:#}\n"),
            1 => serde_yaml::to_string(value).unwrap().replace('\n', "\r\n"),
            _ => serde_yaml::to_string(value).unwrap(),
        };
        self.scratch.write(file, text);
    }

    fn changes(&self, values: &Values) -> bool {
        leaves(&old_object(values)) != new_leaves(values, &self.migrated)
    }

    fn manifest(&mut self, index: usize) {
        let values = draw(&mut self.random);
        let (object, file) = (old_object(&values), format!("t/{index}.yaml"));
        let (document, pointer) = match self.random.u8(..6) {
            0 => (json!({"apiVersion": "v1", "kind": "List", "items": [object]}), "/items/0"),
            1 => {
                (json!({"kind": "Template", "objects": [{"kind": "Other"}, object]}), "/objects/1")
            }
            2 => (
                json!({"kind": "ConfigMap", "data": {"w": serde_yaml::to_string(&object).unwrap()}}),
                "/data/w",
            ),
            3 => (
                json!({"kind": "HelmRelease", "spec": {"values": {"extra": [object]}}}),
                "/spec/values/extra/0",
            ),
            _ => (object, ""),
        };
        self.write(&file, &document);
        self.objects.push((Place::File(file, pointer), values));
    }

    /// A merge patch over `base`, and the values that it leaves.
    fn merge_patch(&mut self, base: &Values) -> (Value, Values) {
        let own = draw(&mut self.random);
        let (mut patch, mut values) = (old_object(&own), base.clone());
        values.extend(own);
        if self.random.u8(..4) == 0 {
            patch["spec"]["pod"] = Value::Null;
            values.retain(|field, _| ![Field::Replicas, Field::Priority].contains(field));
        }
        (patch, values)
    }

    fn json_patch(&mut self, base: &Values) -> (Value, Values) {
        let (mut operations, mut values) =
            (vec![json!({"op": "add", "path": "/spec/owner", "value": "us"})], base.clone());
        for (field, n) in draw(&mut self.random) {
            let (path, value) = field.written(n, false);
            if base.contains_key(&field) && self.random.u8(..3) == 0 {
                operations.push(json!({"op": "remove", "path": path}));
                values.remove(&field);
            } else if base.contains_key(&field) || !path.starts_with("/spec/pod") {
                operations.push(json!({"op": "add", "path": path, "value": value}));
                values.insert(field, n);
            }
        }
        (operations.into(), values)
    }

    fn overlay(&mut self) {
        let base = draw(&mut self.random);
        let name = ["w.yaml", "w.yaml.in", ".w.yaml"][self.random.usize(..3)];
        self.write(&format!("t/base/{name}"), &old_object(&base));
        self.write("t/base/kustomization.yaml", &json!({"resources": [name], "namePrefix": "x-"}));
        let (patch, values) =
            if self.random.bool() { self.merge_patch(&base) } else { self.json_patch(&base) };
        let targets = [
            json!({"kind": "Widget"}),
            json!({"name": "x-a"}),
            json!({"kind": "Widget", "version": "v1"}),
        ];
        let mut entry = json!({"target": targets[self.random.usize(..3)]});
        if self.random.bool() {
            self.write("t/prod/p.yaml", &patch);
            entry["path"] = "p.yaml".into();
        } else {
            entry["patch"] = serde_yaml::to_string(&patch).unwrap().into();
        }
        self.write(
            "t/prod/kustomization.yaml",
            &json!({"resources": ["../base"], "patches": [entry]}),
        );
        self.objects.push((Place::Kustomization("t/prod"), values));
    }

    fn chart(&mut self) {
        let base = draw(&mut self.random);
        let (patch, values) = self.merge_patch(&base);
        self.scratch.write("t/c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 0.1.0\n");
        self.scratch.write("t/c/templates/all.yaml", "kind: Widget\n{{ toYaml .Values }}\n");
        self.write("t/c/values.yaml", &json!({"spec": old_object(&base)["spec"]}));
        let file = ["t/c/values-prod.yaml", "t/envs/prod.yaml"][self.random.usize(..2)];
        self.write(file, &json!({"spec": patch["spec"]}));
        self.objects.push((Place::Release(file), values));
    }

    /// Something that stops the run if a step is about its field.
    fn hazard(&mut self, is_across: bool) {
        let field =
            [Field::Replicas, Field::Image, Field::Timeout, Field::Mode][self.random.usize(..4)];
        let (path, value) = field.written(2, false);
        let (target, is_migrated) = (json!({"kind": "Widget"}), self.migrated.contains(&field));
        let operations = json!([{"op": "add", "path": path, "value": value}]).to_string();
        let with_mode = |mode: &str| {
            let mut object = old_object(&Values::new());
            object["spec"]["mode"] = mode.into();
            object
        };
        let (hidden, maps) = (Values::from([(field, 2)]), self.migrated.contains(&Field::Mode));
        let (file, document, is_stuck) = match self.random.u8(..5) {
            0 => (
                "t/flux.yaml",
                json!({"spec": {"patches": [{"target": target, "patch": operations}]}}),
                is_migrated,
            ),
            1 => (
                "t/argo.yaml",
                json!({"spec": {"ignoreDifferences": [{"kind": "Widget", "jsonPointers": [path]}]}}),
                is_migrated && field != Field::Mode,
            ),
            2 => ("t/variable.yaml", with_mode("${MODE}"), maps),
            3 => ("t/unlisted.yaml", with_mode("eager"), maps),
            _ => ("t/.hidden/w.yaml", old_object(&hidden), is_across || self.changes(&hidden)),
        };
        self.write(file, &document);
        self.is_stuck = is_stuck;
    }

    fn find(&self, place: &Place) -> Value {
        let parse = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
        let output = |program, args: &[&str]| {
            let mut command = Command::new(binary(program));
            parse(&Run::of(command.current_dir(self.scratch.root()).args(args)).exits(0).stdout)
        };
        match place {
            Place::File(file, pointer) => {
                let found = parse(&self.scratch.read(file)).pointer(pointer).unwrap().clone();
                found.as_str().map_or(found.clone(), parse)
            }
            Place::Kustomization(directory) => output("kubectl", &["kustomize", directory]),
            Place::Release(file) => output("helm", &["template", "t/c", "--values", file]),
        }
    }
}

/// Whether the run wrote.
fn case(seed: u64) -> bool {
    let mut random = Rng::with_seed(seed);
    let migrated: Vec<_> =
        FIELDS.into_iter().filter(|it| *it == Field::Image || random.u8(..3) > 0).collect();
    let (is_chart, is_across) = (random.u8(..6) == 0, random.bool());
    let target = match (is_chart, is_across) {
        (true, _) => "any",
        (_, true) => "{group: example.com, kind: Widget, version: v1, toVersion: v2}",
        _ => "{group: example.com, kind: Widget, version: v1}",
    };
    let steps: String =
        migrated.iter().filter_map(|it| it.step()).map(|it| format!("- {it}\n")).collect();
    let mut tree =
        Tree { random, scratch: Scratch::new(), migrated, objects: vec![], is_stuck: false };
    tree.scratch.write("m.yaml", format!("version: 1\ntarget: {target}\nsteps:\n{steps}"));
    if is_chart {
        tree.chart();
    } else {
        (0..tree.random.usize(1..4)).for_each(|index| tree.manifest(index));
        if tree.random.bool() {
            tree.overlay();
        }
        if tree.random.u8(..3) == 0 {
            tree.hazard(is_across);
        }
    }
    let files = |mode| {
        let mut command = tree.scratch.command();
        command.env("PATH", binary("kubectl").parent().unwrap()).env("HELM", binary("helm"));
        // The chart renders its values as they are, so its rendering is meant to change.
        Run::of(command.args([
            "migrate",
            "files",
            "-m",
            "m.yaml",
            mode,
            "--rule=values-differ=off",
            "t",
        ]))
    };
    let (before, run) = (tree.scratch.snapshot(), files("--write"));
    let inputs: String = before
        .iter()
        .map(|(file, bytes)| format!("# {}\n{}", file.display(), String::from_utf8_lossy(bytes)))
        .collect();
    let context = format!("TREE_SEED={seed} TREE_CASES=1\n{inputs}{run}");
    assert_eq!(run.code, Some(i32::from(tree.is_stuck)), "{context}");
    if tree.is_stuck {
        assert!(tree.scratch.snapshot() == before, "{context}");
        return false;
    }
    for (place, values) in &tree.objects {
        let found = tree.find(place);
        assert_eq!(leaves(&found), new_leaves(values, &tree.migrated), "{context}");
        assert_eq!(found["apiVersion"] == "example.com/v2", is_across && !is_chart, "{context}");
    }
    let again = files("--check");
    assert_eq!(again.code, Some(0), "{context}{again}");
    true
}

#[test]
fn exit_0_means_that_every_value_is_found() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, cases) = (number("TREE_SEED", 0), number("TREE_CASES", 24));
    let written = (first..first + cases).filter(|seed| case(*seed)).count();
    eprintln!("{cases} trees: {written} migrated, and the others refused as they should be");
}
