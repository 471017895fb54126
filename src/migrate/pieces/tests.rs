use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::document::CrdSet;
use crdsmith_core::migration::Migration;
use pretty_assertions::assert_eq;

use super::*;
use crate::migrate::Run;
use crate::migrate::diff::Diff;
use crate::migrate::editor::tests::{ONE_WAY, REVERSIBLE, random_text};
use crate::migrate::test_support::{migration, parse};
use crate::migrate::values::Charts;

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  names: {kind: Thing, plural: things}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
";

const MIGRATION: &str = "
version: 1
target: {group: example.com, kind: Thing}
steps:
- move: {from: spec.old, to: spec.deep.new}
- wrapList: {path: spec.single}
- mapValues: {path: spec.mode, values: {slow: Slow}}
- remove: {path: spec.gone}
";

fn text(content: &str) -> Text {
    Text::from_bytes("a.yaml".as_ref(), content.into()).unwrap()
}

/// The rules of the findings, once all is as from the whole text. `None` if it is read whole.
fn compare(content: &str, migrations: &[Migration]) -> Option<Vec<&'static str>> {
    let crds = CrdSet::of(text(CRD).parse().unwrap()).crds.into_iter().map(|one| one.crd);
    let (catalog, charts) = (Catalog::new(crds, Default::default()), Charts::of(&[], migrations));
    let run = Run { migrations, direction: Direction::Forward, charts: &charts };
    let followed = &Default::default();
    let job = Job { run, mode: Mode::Show, catalog: Some(&catalog), followed, keeps_new: false };
    let source = text(content);
    let [joined, whole] =
        [job.in_pieces(&source, 1)?, job.edit(&source, source.documents().unwrap(), Origin::Whole)]
            .map(|Edited { findings, matched, changed, text, kept }| {
                let diff = text.clone().map(|new| Diff::of(source.clone(), new, &kept, false));
                (findings, matched, changed, text, diff.map(|diff| diff.to_string()))
            });
    assert_eq!(joined, whole, "{content}");
    Some(whole.0.iter().map(|(_, finding)| finding.rule.id).collect())
}

fn thing(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Thing\nmetadata:\n    name: a\nspec:\n  {spec}\n")
}

fn list(objects: &[String]) -> String {
    let item = |object: &String| format!("- {}\n", object.trim_end().replace('\n', "\n  "));
    format!("apiVersion: v1\nitems:\n{}kind: List\n", String::from_iter(objects.iter().map(item)))
}

/// The objects in each way that a file can hold them.
fn forms(objects: &[String]) -> Vec<String> {
    let (documents, list) = (objects.join("---\n"), list(objects));
    let json = yaml::read(&list).unwrap().remove(0).value;
    vec![
        format!("{json:#}\n").replace('\n', "\r\n"),
        json.to_string(),
        json["items"].as_array().unwrap().iter().map(|item| format!("{item:#}\n")).collect(),
        format!("# The first line decides.\r\n{documents}"),
        list.replace("kind: List", "kind: ThingList").trim_end().to_owned(),
        format!("{list}---\n{documents}---\n{list}"),
        list,
    ]
}

fn assert_rules(objects: &[String], wanted: &[&str]) {
    for form in forms(objects) {
        let mut rules = compare(&form, &parse(MIGRATION).unwrap()).expect(&form);
        rules.dedup();
        assert_eq!(rules, wanted, "{form}");
    }
}

#[test]
fn findings_of_every_stage_keep_their_lines_paths_and_order() {
    let inner = thing("gone: 1").replace('\n', "\n    ");
    let objects = [
        thing("old: 1 # A comment.").replace("Thing", "thing"),
        format!("kind: ConfigMap\ndata:\n  a.yaml: |\n    {}\n", inner.trim_end()),
        thing("mode: ${MODE}\n  old:\n    a: 1"),
        "kind: Secret\nmetadata: {name: a}\ndata:\n  a: aHVudGVyMg== # A password.\n".into(),
        thing("single: ${ONE}\n  old: 2"),
        thing("mode: other\n  single:\n    a: 1"),
        "kind: Other\nspec:\n  patch: |\n    - {op: remove, path: /spec/old}\n".into(),
        thing("stays: 1"),
    ];
    let (before, after) = (["patch-affected", "value-unmapped"], ["target-nearly-matched"]);
    let between = ["value-is-variable", "value-dropped"];
    assert_rules(&objects, &[&before[..], &between, &after, &["field-unknown"]].concat());
}

#[test]
fn what_stops_one_object_stops_the_file() {
    let (plain, conflict) = (thing("gone: 1"), thing("old: 1\n  deep: {new: 2}"));
    assert_rules(&[conflict.clone(), plain.clone(), conflict.clone()], &["object-unmigratable"]);
    let encrypted = [conflict, format!("{plain}sops: {{mac: a}}\n"), plain].join("---\n");
    assert_eq!(compare(&encrypted, &parse(MIGRATION).unwrap()).unwrap(), ["document-encrypted"]);

    let late = "version: 1\ntarget: {kind: Thing, version: v2}\nsteps: [remove: {path: spec.a}]\n";
    let early = "version: 1\ntarget: {kind: Thing, version: v1, toVersion: v2}\nsteps: []\n";
    let out_of_order = parse(&[late, early].join("---\n")).unwrap();
    for form in forms(&[thing("b: 1"), thing("a: 1"), thing("a: 2")]) {
        assert_eq!(compare(&form, &out_of_order).unwrap(), ["migration-not-idempotent"]);
    }
}

#[test]
fn a_typed_list_without_kinds_is_reported_once() {
    let bare = "metadata: {name: a-name-of-some-length}\nspec: {old: 1, more: 1234567890}\n";
    let typed = |objects: &[String]| {
        list(objects).replacen("v1", "example.com/v1", 1).replace("kind: List", "kind: ThingList")
    };
    let migrations = parse(MIGRATION).unwrap();
    let rules = compare(&typed(&[bare.into(), bare.into(), bare.into()]), &migrations);
    assert_eq!(rules.unwrap(), ["target-nearly-matched"]);
    assert_eq!(compare(&typed(&[bare.into(), thing("old: 1")]), &migrations), None);
}

#[test]
fn a_list_whose_items_depend_on_one_another_is_read_whole() {
    let shared = list(&[thing("old: &a 1"), thing("old: *a")]);
    assert_eq!(compare(&shared, &parse(MIGRATION).unwrap()), None);
    let release = list(&[thing("values: {}").replace("Thing", "HelmRelease"), thing("a: 1")]);
    assert_eq!(compare(&release, &[migration("- default: {path: b, value: 1}")]), None);
    assert!(compare(&release, &[migration("- move: {from: spec.a, to: spec.b}")]).is_some());
}

#[test]
fn generated_files_in_mixed_styles_are_edited_as_they_are_whole() {
    let migrations = [migration(&[REVERSIBLE, ONE_WAY].concat())];
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let files = [(); 3].map(|()| random_text::file(&mut random));
        let content = format!("indents:\n   of:\n    - the file\n---\n{}", files.join("\n---\n"));
        assert!(compare(&content, &migrations).is_some(), "seed {seed}:\n{content}");
    }
}
