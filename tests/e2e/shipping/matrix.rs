//! Three releases of an operator, and all that a user may do between them, with each tool. After
//! every step the controller reads what the user last asked for.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::argo::Argo;
use super::tools::Tool;
use super::{Controller, release, with_rule};
use crate::cluster::fleet::{Fleets, Shape, object_of, spec, spec_schema};
use crate::server::Server;

/// The CRDs of releases 0 to 2. Each moves `size` on, and the first also moves the tolerations.
fn releases(fleets: &Fleets<'_>) -> [Value; 3] {
    let size = json!({"type": "integer", "maximum": 20, "default": 3, "description": "How many."});
    let zone = json!({"type": "string", "maxLength": 9, "description": "Where."});
    let types = |shape, parents: &[&str]| {
        let (mut schema, mut size) = (spec_schema(shape), object_of(json!({"size": size})));
        size["default"] = json!({});
        let zone = with_rule(zone.clone(), "self == oldSelf");
        match parents {
            [] => {
                (schema["properties"]["size"], schema["properties"]["zone"]) =
                    (size["properties"]["size"].take(), zone)
            }
            [parent, ..] => {
                schema["properties"][parent] = size;
                schema["properties"]["placement"] = object_of(json!({"zone": zone}));
            }
        }
        schema
    };
    fleets.release("0.json", types(Shape::Old, &[]));
    fleets.release("1.json", types(Shape::New, &["scale"]));
    let mut last = types(Shape::New, &["scale"]);
    let scale = &mut last["properties"]["scale"];
    scale["properties"] = json!({"target": scale});
    fleets.release("2.json", last);

    let generated = || serde_yaml::from_str::<Value>(&fleets.scratch.read("out.yaml")).unwrap();
    release(fleets, "0.json", "1.json");
    let first = generated();
    fleets.scratch.write("released.json", first.to_string());
    release(fleets, "released.json", "2.json");
    fleets.run("diff 0.json").exits(0);
    [fleets.file("0.json"), first, generated()]
}

/// A spec with the tolerations in `shape`, and these other fields.
fn manifest(shape: Shape, key: &str, fields: Value) -> Value {
    let mut spec = spec(shape, key);
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    spec
}

fn user_keeps_what_they_asked_for(server: &Server, name: &str, tool: &Tool) {
    use Shape::{New, Old};
    let fleets = Fleets::without_crd(server, name);
    let crds = releases(&fleets);
    let controller = Controller::of(&fleets);
    let apply = |spec: Value| tool.deliver(&fleets, "user", &[fleets.manifest("a", spec)]);
    let turn = std::cell::Cell::new(0);
    let reads = |step: &str, key: &str, replicas: u32| {
        // A status write is what erases a value that the CRD hides.
        let status = json!({"status": {"phase": turn.replace(turn.get() + 1).to_string()}});
        server.merge_patch(&format!("{}/status", fleets.path("a")), &status).ok();
        let fields = json!({"scale": {"target": {"size": replicas}}, "placement": {"zone": "z"}});
        assert_eq!(controller.spec("a"), manifest(New, key, fields), "{name}: {step}");
    };
    let asks = |step: &str, shape, key: &str, fields: Value, replicas| {
        apply(manifest(shape, key, fields))
            .unwrap_or_else(|error| panic!("{name}: {step}: {error}"));
        reads(step, key, replicas);
    };
    let old = |size: u32| json!({"size": size, "zone": "z"});
    let moved = |scale: Value| json!({"scale": scale, "placement": {"zone": "z"}});

    tool.upgrade(&fleets, &crds[0]);
    asks("install", Old, "gpu", old(5), 5);
    // This one has only the default, which the server stores.
    let apply_other = |spec| tool.deliver(&fleets, "other", &[fleets.manifest("b", spec)]).unwrap();
    apply_other(json!({"counter": 1}));

    tool.upgrade(&fleets, &crds[1]);
    reads("upgrade", "gpu", 5);
    asks("apply the old manifest again", Old, "gpu", old(5), 5);
    asks("edit the old paths", Old, "infra", old(9), 9);
    tool.roll_back(&fleets, &crds[0]);
    reads("roll back", "infra", 9);

    tool.upgrade(&fleets, &crds[2]);
    reads("skip a release", "infra", 9);
    asks("delete the old field", Old, "infra", json!({"zone": "z"}), 3);
    asks("set it again", Old, "infra", old(6), 6);
    asks("move to the paths of the skipped release", New, "infra", moved(json!({"size": 6})), 6);
    asks("move on, and edit", New, "gpu", moved(json!({"target": {"size": 7}})), 7);
    asks("apply the old manifest after the move", Old, "gpu", old(5), 5);
    asks("move again", New, "gpu", moved(json!({"size": 8})), 8);
    tool.upgrade(&fleets, &crds[1]);
    reads("go back to the skipped release", "gpu", 8);
    asks("delete the new field", New, "gpu", moved(json!({})), 3);

    assert_eq!(controller.spec("b"), json!({"counter": 1, "scale": {"target": {"size": 3}}}));
    apply_other(json!({"counter": 1, "scale": {"size": 7}}));
    assert_eq!(controller.spec("b"), json!({"counter": 1, "scale": {"target": {"size": 7}}}));

    let both = json!({"size": 4, "scale": {"size": 5}, "placement": {"zone": "z"}});
    for (fields, words) in [
        (both, "spec.size has moved to spec.scale.size"),
        (json!({"zone": "other"}), "spec.placement.zone, which was spec.zone"),
        (old(21), "less than or equal to 20"),
    ] {
        let refusal = apply(manifest(New, "gpu", fields)).unwrap_err();
        assert!(refusal.contains(words), "{name}: {refusal}");
    }
    reads("writes that were refused", "gpu", 3);
}

#[test]
fn kubectl() {
    user_keeps_what_they_asked_for(Server::shared(), "kubectl", &Tool::Kubectl);
}

#[test]
fn kubectl_server_side() {
    user_keeps_what_they_asked_for(Server::shared(), "serverside", &Tool::KubectlServerSide);
}

#[test]
fn helm_3() {
    user_keeps_what_they_asked_for(Server::shared(), "helm3", &Tool::Helm("helm3"));
}

#[test]
fn helm_4() {
    user_keeps_what_they_asked_for(Server::shared(), "helm4", &Tool::Helm("helm"));
}

#[test]
#[ignore = "`make gitops` builds Flux's library, and runs this"]
fn flux() {
    user_keeps_what_they_asked_for(Server::shared(), "flux", &Tool::Flux);
}

#[test]
#[ignore = "`make gitops` installs Argo CD, and runs this"]
fn argo() {
    let server = Server::start();
    user_keeps_what_they_asked_for(&server, "argo", &Tool::Argo(Argo::start(&server)));
}
