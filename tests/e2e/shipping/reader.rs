//! What a controller reads and writes through `migrating_client!`.

use kube::api::{Patch, PatchParams, PostParams};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::Controller;
use crate::cluster::fleet::{Fleets, Shape, object_of, spec};
use crate::server::Server;

#[test]
fn every_kind_of_write_keeps_the_shape_that_the_object_has() {
    let fleets = Fleets::new(Server::shared(), "writes");
    fleets.apply("a", spec(Shape::Old, "gpu")).ok();
    fleets.deliver("expand");
    let controller = Controller::of(&fleets);
    let (api, params) = (&controller.fleets, PatchParams::apply("controller"));
    let patch = |patch: Patch<Value>, params: &PatchParams| {
        controller.runtime.block_on(api.patch("a", params, &patch)).unwrap().data["spec"].take()
    };
    let has = |answer: Value, key| {
        assert_eq!((answer, fleets.specs()), (spec(Shape::New, key), vec![spec(Shape::Old, key)]));
    };
    has(patch(Patch::Merge(json!({"metadata": {"labels": {"a": "b"}}})), &params), "gpu");
    has(patch(Patch::Merge(json!({"spec": spec(Shape::New, "merged")})), &params), "merged");
    let applied = fleets.manifest("a", spec(Shape::New, "applied"));
    has(patch(Patch::Apply(applied), &params.clone().force()), "applied");

    let mut object = controller.runtime.block_on(api.get("a")).unwrap();
    object.data["spec"] = spec(Shape::New, "replaced");
    let replace = || controller.runtime.block_on(api.replace("a", &PostParams::default(), &object));
    has(replace().unwrap().data["spec"].take(), "replaced");
    assert!(replace().unwrap_err().to_string().contains("has been modified"));

    let edit = |pool| json!({"op": "replace", "path": format!("/spec/pools/{pool}/tolerations/0/key"), "value": "json"});
    let request = http::Request::patch(fleets.path("a"))
        .header("content-type", "application/json-patch+json");
    let request = request.body(json!([edit(0), edit(1)]).to_string().into_bytes()).unwrap();
    let client = api.clone().into_client();
    has(
        controller.runtime.block_on(client.request::<Value>(request)).unwrap()["spec"].take(),
        "json",
    );
}

#[test]
fn an_object_that_would_lack_a_value_is_held_back() {
    let (old, new) = (json!({"wait": {"type": "string"}}), json!({"seconds": {"type": "integer"}}));
    let step = "convert: {from: spec.wait, to: spec.seconds, value: duration(self).getSeconds()}";
    let fleets =
        Fleets::between(Server::shared(), "heldback", object_of(old), object_of(new), &[step]);
    fleets.apply("exact", json!({"wait": "2m"})).ok();
    fleets.apply("rounded", json!({"wait": "500ms"})).ok();
    fleets.deliver("expand");
    let Controller { runtime, fleets: api } = Controller::of(&fleets);
    let listed = runtime.block_on(api.list(&Default::default())).unwrap().items;
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| &it.data["spec"])),
        [&json!({"seconds": 120})]
    );
    let error = runtime.block_on(api.get("rounded")).unwrap_err().to_string();
    assert!(error.contains("cannot read spec.wait of Fleet default/rounded"), "{error}");
}
