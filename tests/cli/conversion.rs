//! The library's conversion, and what `webhook` and `migrate restore` say to bad input.

use crdsmith_core::conversion::{Converter, ErrorKind};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Scratch, repository};

const ANNOTATION: &str = "crdsmith/conversion";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository("tests/fixtures/conversion").join(name)).unwrap()
}

fn converter() -> Converter {
    Converter::new([fixture("to-v1.yaml")]).unwrap().with_crds(&fixture("crd.yaml")).unwrap()
}

fn widget(version: &str, spec: Value) -> Value {
    json!({
        "apiVersion": format!("example.com/{version}"), "kind": "Widget",
        "metadata": {"name": "a"}, "spec": spec,
    })
}

/// The spec after a trip to the other version, where `edit` changes it.
fn after_edit(
    converter: &Converter,
    home: &str,
    spec: Value,
    edit: impl FnOnce(&mut Value),
) -> Value {
    let away = if home == "v1" { "example.com/v1beta1" } else { "example.com/v1" };
    let mut object = converter.convert(widget(home, spec), away).unwrap();
    edit(&mut object["spec"]);
    converter.convert(object, &format!("example.com/{home}")).unwrap()["spec"].take()
}

fn review(objects: Value, version: &str) -> Value {
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": {
        "uid": "7", "desiredAPIVersion": format!("example.com/{version}"), "objects": objects,
    }})
}

#[test]
fn kept_values_follow_their_items_through_edits() {
    let spec = json!({
        "pools": [{"name": "a", "legacy": 1}, {"name": "b", "legacy": 2}],
        "rules": [{"port": 1, "note": "one"}, {"port": 2, "note": "two"}],
    });
    let edited = after_edit(&converter(), "v1beta1", spec, |spec| {
        spec["pools"] = json!([{"name": "c"}, {"name": "b", "size": 3}]);
        spec["rules"] = json!([{"port": 2}]);
    });
    let pools = json!([{"name": "c"}, {"name": "b", "size": 3, "legacy": 2}]);
    assert_eq!(edited, json!({"pools": pools, "rules": [{"port": 2, "note": "two"}]}));
}

#[test]
fn an_edit_wins_over_a_kept_value() {
    let spec = json!({"host": ["a", "b"], "zone": "south"});
    assert_eq!(after_edit(&converter(), "v1", spec.clone(), |_| {}), spec);
    let edited = after_edit(&converter(), "v1", spec, |spec| *spec = json!({"host": "c"}));
    assert_eq!(edited, json!({"host": ["c"], "zone": "south"}));
}

#[test]
fn a_defaulted_field_that_the_server_prunes_comes_back() {
    let spec = json!({"zone": "south"});
    assert_eq!(after_edit(&converter(), "v1", spec.clone(), |spec| *spec = json!({})), spec);
}

#[test]
fn a_field_that_no_step_names_survives() {
    let converter = converter();
    let spec = |tolerations: Option<&str>| {
        let mut spec = json!({"zone": "south", "scheduling": {"priority": 3}});
        tolerations.into_iter().for_each(|key| spec["scheduling"]["tolerations"] = json!([key]));
        spec
    };
    let unset = after_edit(&converter, "v1", spec(Some("gpu")), |old| {
        assert_eq!(*old, json!({"tolerations": ["gpu"]}));
        *old = json!({});
    });
    assert_eq!(unset, spec(None));
    let set = after_edit(&converter, "v1", spec(None), |old| old["tolerations"] = json!(["arm"]));
    assert_eq!(set, spec(Some("arm")));
}

#[test]
fn nothing_is_converted_without_the_schemas() {
    let bare = Converter::new([fixture("to-v1.yaml")]).unwrap();
    let error = bare.convert(widget("v1", json!({})), "example.com/v1beta1").unwrap_err();
    assert_eq!([error.kind(), bare.check().unwrap_err().kind()], [ErrorKind::MissingSchema; 2]);
}

#[test]
fn no_annotation_can_fail_a_conversion_or_rename_its_object() {
    let renaming = json!({"version": 1, "kept": {"v1": [{"at": ["metadata", "name"], "expect": "a", "value": "b"}]}});
    for (text, stays) in [
        ("{".to_owned(), true),
        (r#"{"version":2}"#.to_owned(), true),
        (renaming.to_string(), false),
    ] {
        let mut object = widget("v1beta1", json!({"pools": [{"name": "a", "legacy": 1}]}));
        let plain = object.clone();
        object["metadata"]["annotations"] = json!({ANNOTATION: text});
        let new = converter().convert(object.clone(), "example.com/v1").unwrap();
        assert_eq!(new["metadata"]["name"], "a");
        assert_eq!(
            converter().convert(new, "example.com/v1beta1").unwrap(),
            if stays { object } else { plain }
        );
    }
}

#[test]
fn a_review_takes_mixed_and_partial_objects_in_order() {
    let partial = json!({"apiVersion": "example.com/v1beta1", "kind": "Widget", "metadata": {}});
    let objects =
        json!([widget("v1", json!({})), partial, widget("v1beta1", json!({"host": "h"}))]);
    let answer = converter().review(review(objects, "v1")).unwrap();
    let converted = json!([
        widget("v1", json!({})),
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {}},
        widget("v1", json!({"zone": "north", "host": ["h"]})),
    ]);
    let response =
        json!({"uid": "7", "result": {"status": "Success"}, "convertedObjects": converted});
    assert_eq!(answer["response"], response);
}

#[test]
fn what_cannot_be_converted_is_named() {
    let failure = |objects, version| {
        let answer = converter().review(review(objects, version)).unwrap();
        assert_eq!(answer["response"]["result"]["status"], "Failure");
        answer["response"]["result"]["message"].as_str().unwrap().to_owned()
    };
    assert!(failure(json!([widget("v1", json!({}))]), "v2").contains("from v1 to v2"));
    assert!(failure(json!([7]), "v1").contains("needs a `kind`"));
    for request in [json!([]), json!({"kind": "ConversionReview"}), review(json!(7), "v1")] {
        assert!(converter().review(request).is_err());
    }
    let backward =
        fixture("to-v1.yaml").replace("v1beta1, toVersion: v1", "v1, toVersion: v1beta1");
    for backward in [backward.replace("group: example.com, ", ""), backward] {
        let cycle = Converter::new([fixture("to-v1.yaml"), backward]).unwrap_err();
        assert!(cycle.to_string().contains("already join v1 and v1beta1"), "{cycle}");
    }
}

#[test]
#[cfg(feature = "webhook")]
fn the_webhook_does_not_start_on_bad_input() {
    let scratch = Scratch::new();
    let run = |more: &[&str]| {
        let start = ["webhook", "-m", "m.yaml", "--tls-cert", "tls.crt", "--tls-key", "tls.key"];
        scratch.run(&[&start, more].concat()).exits(2)
    };
    scratch.write("m.yaml", fixture("to-v1.yaml"));
    run(&[]).says("cannot convert without the schemas");
    scratch.write("crd.yaml", fixture("crd.yaml"));
    run(&["--crds", "crd.yaml"]).says("cannot read tls.crt");
    let [one, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    scratch.write("tls.crt", one.cert.pem()).write("tls.key", other.signing_key.serialize_pem());
    run(&["--crds", "crd.yaml"]).says("tls.key is not a usable key for tls.crt");
    scratch.write("crd.yaml", fixture("crd.yaml").replace("name: v1\n", "name: v2\n"));
    run(&["--crds", "crd.yaml"]).says("no CRD serves two versions");
    scratch.write("crd.yaml", fixture("crd.yaml").replace("Widget", "Gadget"));
    run(&["--crds", "crd.yaml"]).says("there is no CRD of Widget");
    scratch.write("m.yaml", fixture("to-v1.yaml").replace(", toVersion: v1", ""));
    run(&["--crds", "crd.yaml"]).says("give its target a `toVersion`");
}

#[test]
#[cfg(feature = "cluster")]
fn a_backup_is_read_before_any_cluster_is_asked() {
    let scratch = Scratch::new();
    let sample =
        std::fs::read_to_string(repository("tests/fixtures/released/v1/backup.jsonl")).unwrap();
    let restore = |text: &str| {
        scratch.write("b.jsonl", text).run(&["migrate", "restore", "b.jsonl"]).exits(2)
    };
    restore(&sample).says("there is no cluster to talk to");
    restore(&format!("\u{FEFF}{}", sample.replace('\n', "\r\n")))
        .says("there is no cluster to talk to");
    restore("kind: Widget\n").says("does not start as a crdsmith backup does");
    restore(&sample.replacen("\"record\":\"object\"", "", 1)).says("b.jsonl:3 is damaged");
}
