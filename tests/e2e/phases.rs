//! What the real server does with stored objects under the CRD of each phase.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::cluster::fleet::{Fleets, object_of};
use crate::server::{Server, collection_path};
use crate::support::{Scratch, repository};

/// A kind with an object stored under the old CRD, and a migration with every kind of step.
struct Rollout {
    server: &'static Server,
    scratch: Scratch,
    widgets: String,
    old: Value,
    migrated: Value,
}

impl Rollout {
    fn start(group: &str) -> Self {
        let (server, scratch) = (Server::shared(), Scratch::new());
        for file in ["old.yaml", "new.yaml", "migration.yaml", "object.json"] {
            let text =
                std::fs::read_to_string(repository("tests/fixtures/migrate/phases").join(file));
            scratch.write(file, text.unwrap().replace("example.com", group));
        }
        let crd: Value = serde_yaml::from_str(&scratch.read("old.yaml")).unwrap();
        server.install_crd(&crd);
        let widgets = collection_path(&crd, "v1", "default");
        let object = scratch.read("object.json");
        let old: Value = serde_json::from_str(&object).unwrap();
        server.apply(&format!("{widgets}/stored"), "gitops", &old).ok();
        let filter = ["migrate", "files", "-m", "migration.yaml", "--write", "-"];
        let migrated = scratch.run_with_stdin(&filter, object).exits(0).json();
        Self { server, scratch, widgets, old, migrated }
    }

    fn enter(&self, phase: &str) {
        let config = json!({
            "version": 1,
            "sources": [{"files": "new.yaml"}],
            "outputs": [{"file": "generated.yaml"}],
            "migrations": [{"file": "migration.yaml", "phase": phase}],
        });
        self.scratch.write("crdsmith.yaml", config.to_string()).run(&["generate"]).exits(0);
        self.server
            .install_crd(&serde_yaml::from_str(&self.scratch.read("generated.yaml")).unwrap());
    }

    fn stored(&self) -> String {
        format!("{}/stored", self.widgets)
    }

    /// The server's complaint about a new object with this spec, if it has one.
    fn refusal(&self, spec: &Value) -> Option<String> {
        let mut object = self.old.clone();
        (object["metadata"]["name"], object["spec"]) = ("new".into(), spec.clone());
        let path = format!("{}?dryRun=All&fieldValidation=Strict", self.widgets);
        let response = self.server.post(&path, &object);
        (!response.is_success()).then(|| response.message().to_owned())
    }

    fn assert_stored_object_is_whole_and_updatable(&self) {
        let mut expected = self.old["spec"].clone();
        assert_eq!(self.server.get(&self.stored()).ok()["spec"], expected);
        expected["note"] = "edited".into();
        let patched = self.server.merge_patch(&self.stored(), &json!({"spec": {"note": "edited"}}));
        assert_eq!(patched.ok()["spec"], expected);

        // Its owner can still change a field beside the old path, with the old manifest.
        let mut manifest = self.old.clone();
        manifest["spec"]["workers"][0]["image"] = "v2".into();
        expected["workers"][0]["image"] = "v2".into();
        assert_eq!(self.server.apply(&self.stored(), "gitops", &manifest).ok()["spec"], expected);
    }

    fn assert_owner_can_migrate(&self) {
        let mut spec =
            self.server.apply(&self.stored(), "gitops", &self.migrated).ok()["spec"].take();
        spec.as_object_mut().unwrap().remove("note");
        assert_eq!(spec, self.migrated["spec"]);
    }
}

#[test]
fn expand_keeps_every_old_value_beside_the_new() {
    let rollout = Rollout::start("expand.phases.example.com");
    rollout.enter("expand");
    rollout.assert_stored_object_is_whole_and_updatable();
    assert_eq!(rollout.refusal(&rollout.old["spec"]), None);
    assert_eq!(rollout.refusal(&rollout.migrated["spec"]), None);
    rollout.assert_owner_can_migrate();

    // What the new schema says of the inside of a new shape still holds.
    let mut wrong = rollout.migrated["spec"].clone();
    wrong["ports"]["web"]["number"] = "eighty".into();
    assert!(rollout.refusal(&wrong).unwrap().contains("spec.ports.web.number"));
}

#[test]
fn tombstone_refuses_each_old_form_but_spares_stored_objects() {
    let rollout = Rollout::start("tombstone.phases.example.com");
    rollout.enter("tombstone");
    rollout.assert_stored_object_is_whole_and_updatable();
    assert_eq!(rollout.refusal(&rollout.migrated["spec"]), None);
    for (field, words) in [
        ("count", "spec.count has moved to spec.scale.replicas"),
        ("workers", "has moved to spec.workers[].zones"),
        ("legacy", "spec.legacy has been removed"),
        ("values", "spec.values has moved to spec.helmValues"),
        ("disks", "spec.disks.*.extra has been removed"),
        ("hooks", "spec.hooks[].extra has been removed"),
        ("route", "spec.route"),
        ("mode", r#""fast" is now "Fast""#),
        ("audit", "spec.audit"),
        ("host", "spec.host"),
        ("taints", "spec.taints[0]"),
        ("ports", "spec.ports"),
        ("pools", "spec.pools"),
    ] {
        let mut spec = rollout.migrated["spec"].clone();
        spec[field] = rollout.old["spec"][field].clone();
        let refusal = rollout.refusal(&spec).unwrap_or_else(|| panic!("the old {field} passed"));
        assert!(refusal.contains(words), "{field}: {refusal}");
    }
    rollout.assert_owner_can_migrate();
    rollout.enter("done");
    assert_eq!(rollout.server.get(&rollout.stored()).ok()["spec"]["scale"], json!({"replicas": 3}));
    rollout.assert_owner_can_migrate();
}

#[test]
fn done_hides_the_values_of_an_object_that_was_not_migrated() {
    let rollout = Rollout::start("done.phases.example.com");
    rollout.enter("done");
    let spec = rollout.server.get(&rollout.stored()).ok()["spec"].take();
    assert_eq!(spec.get("count"), None);
    assert_eq!(spec["workers"], json!([{"name": "w", "image": "v1"}]));
    assert_eq!(rollout.refusal(&rollout.migrated["spec"]), None);

    // Nothing has written the object, so going back a phase brings the values back.
    rollout.enter("expand");
    assert_eq!(rollout.server.get(&rollout.stored()).ok()["spec"], rollout.old["spec"]);
}

#[test]
fn an_ensured_item_is_demanded_only_when_the_migration_is_done() {
    let tags = json!({"type": "array", "items": {"type": "string", "maxLength": 9}, "maxItems": 9});
    let old = object_of(json!({"note": {"type": "string"}, "tags": tags}));
    let mut new = old.clone();
    new["required"] = json!(["tags"]);
    new["x-kubernetes-validations"] = json!([{"rule": "self.tags[0] == 'base'"}]);
    new["properties"]["tags"]["minItems"] = 1.into();
    new["properties"]["tags"]["x-kubernetes-validations"] = json!([{"rule": "'base' in self"}]);
    let steps = ["ensure: {path: spec.tags, item: base, at: start}"];
    let fleets = Fleets::between(Server::shared(), "ensure", old, new, &steps);
    let specs =
        [("absent", json!({})), ("empty", json!({"tags": []})), ("other", json!({"tags": ["t"]}))];
    for phase in ["expand", "tombstone"] {
        fleets.deliver(phase);
        for (name, mut spec) in specs.clone() {
            spec["note"] = phase.into();
            assert_eq!(fleets.apply(name, spec.clone()).ok()["spec"], spec);
        }
    }
    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    fleets.deliver("done");
    let tags: Vec<_> = fleets.list().iter().map(|object| object["spec"]["tags"].clone()).collect();
    assert_eq!(tags, [json!(["base"]), json!(["base"]), json!(["base", "t"])]);
    fleets.apply("other", json!({"tags": ["base", "u"]})).ok();
    for (_, spec) in specs {
        assert_eq!(fleets.apply("new", spec).status, 422);
    }
}

#[test]
fn converted_values_pass_through_every_phase() {
    let (text, whole) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 1}));
    let old = object_of(json!({"note": text, "timeout": text, "grace": text, "config": text}));
    let config = object_of(json!({"level": text}));
    let new =
        object_of(json!({"note": text, "timeoutSeconds": whole, "grace": whole, "config": config}));
    let steps = [
        "convert: {from: spec.timeout, to: spec.timeoutSeconds, value: duration(self).getSeconds()}",
        "convert: {from: spec.grace, when: type(self) == string, value: duration(self).getSeconds()}",
        "convert: {from: spec.config, when: type(self) == string, value: fromYaml(self)}",
    ];
    let fleets = Fleets::between(Server::shared(), "convert", old, new, &steps);
    let mut before = json!({"timeout": "10m", "grace": "5s", "config": "level: debug"});
    let mut after = json!({"timeoutSeconds": 600, "grace": 5, "config": {"level": "debug"}});
    fleets.apply("stored", before.clone()).ok();
    for phase in ["expand", "tombstone"] {
        fleets.deliver(phase);
        (before["note"], after["note"]) = (phase.into(), phase.into());
        assert_eq!(fleets.apply("stored", before.clone()).ok()["spec"], before);
    }
    for field in ["timeout", "grace", "config"] {
        assert_eq!(fleets.apply("new", json!({field: before[field]})).status, 422, "{field}");
    }
    fleets.run("migrate cluster --apply --controller-ready").exits(0);
    fleets.deliver("done");
    assert_eq!(fleets.list()[0]["spec"], after);
    // The owner of the old values owns the new ones, so leaving them out removes them.
    assert_eq!(fleets.apply("stored", json!({"note": "n"})).ok()["spec"], json!({"note": "n"}));
}
