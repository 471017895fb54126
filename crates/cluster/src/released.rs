//! The frozen samples of what a run stores. See tests/fixtures/released.

use std::path::{Path, PathBuf};

use crdsmith_core::migration::{Listed, Phase};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::access::Installed;
use crate::backup::{History, Stage};
use crate::crds::emptied::Emptied;
use crate::crds::phases::Contracted;
use crate::crds::{CrdMigration, Scope};
use crate::ownership::Managers;
use crate::record;
use crate::{BackupDirectory, Result};

fn released(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/released/v1").join(file)
}

#[test]
fn a_version_1_backup_opens_whole() {
    let text = std::fs::read_to_string(released("backup.jsonl")).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let history = History::read(&BackupDirectory(".".into()), &released("backup.jsonl")).unwrap();
    assert_eq!(history.header.created, "2026-12-25T14:32:28Z");
    assert_eq!(history.header.server, "https://127.0.0.1:33359");
    assert!(history.is_complete);

    let crds: Vec<_> = history.crds.iter().map(|crd| [&crd.found, &crd.expanded]).collect();
    assert_eq!(crds, [[&lines[1]["found"], &lines[1]["expanded"]]]);
    assert!(crds[0].iter().all(|crd| Installed::of((*crd).clone()).is_ok()));

    let objects = &history.objects[&("widgets.example.com".into(), "example.com/v1".into())];
    let states = |line: &Value| {
        history.states(objects[line["object"]["metadata"]["uid"].as_str().unwrap()]).unwrap()
    };
    assert_eq!(objects.len(), 2);
    let (before, after) = states(&lines[2]);
    assert_eq!(before, lines[2]["object"]);
    assert_eq!(
        [&after["spec"], &after["status"]],
        [&json!({"size": 3}), &json!({"state": "Ready"})]
    );
    assert_eq!(states(&lines[3]), (lines[3]["object"].clone(), lines[3]["object"].clone()));
}

fn contracted(crd: &str) -> Result<(Value, bool)> {
    let text = std::fs::read_to_string(released("rename.yaml")).unwrap();
    let migration = record::parse("rename.yaml", text).unwrap();
    let migrations = &[Listed { migration, phase: Phase::Expand }];
    let scope = Scope { migrations, new: None, erasable: &[], apply: true };
    let crd_migration =
        CrdMigration::of(Installed::of(serde_json::from_str(crd).unwrap())?, migrations, &scope)?;
    let Contracted { crd, is_exact, .. } = Contracted::of(&crd_migration)?;
    Ok((json!(crd.spec.versions[0].root()), is_exact))
}

#[test]
fn a_version_1_contract_annotation_opens_whole_and_a_later_one_is_refused() {
    let crd = std::fs::read_to_string(released("tombstoned.json")).unwrap();
    let schema = json!({"type": "object", "properties": {
        "spec": {
            "type": "object", "required": ["size"],
            "properties": {"size": {"type": "integer", "default": 1}},
        },
        "status": {"type": "object", "properties": {"state": {"type": "string"}}},
    }});
    assert_eq!(contracted(&crd).unwrap(), (schema, true));

    let later = contracted(&crd.replace(r#"\"version\":1"#, r#"\"version\":2"#)).unwrap_err();
    assert!(later.to_string().ends_with("reads version 1; upgrade crdsmith"), "{later}");
}

#[test]
fn a_backup_that_names_its_run_and_a_version_1_emptied_annotation_open_whole() {
    let store = BackupDirectory(".".into());
    let history = History::read(&store, &released("../emptied-v1/backup.jsonl")).unwrap();
    assert_eq!(history.header.stage, Some(Stage::Rewrite));
    assert_eq!(history.crds[0].migration().unwrap().steps[0].to_string(), "move spec.x to spec.z");

    let crd = std::fs::read_to_string(released("../emptied-v1/crd.json")).unwrap();
    let installed = Installed::of(serde_json::from_str(&crd).unwrap()).unwrap();
    let paths = Emptied::on(&installed.crd).unwrap().paths;
    assert_eq!(json!(paths), json!({"spec.l[].a": "2026-12-31T10:28:47Z"}));
}

#[test]
fn a_field_that_an_interrupted_run_owes_goes_back_to_its_manager() {
    let text = std::fs::read_to_string(released("../owed-v1/object.json")).unwrap();
    let mut object: Value = serde_json::from_str(&text).unwrap();
    assert!(Managers::need_restoring(&object));

    let mut managers = Managers::of(&object);
    managers.restore_owners();
    managers.write_to(&mut object);
    let owner = json!({
        "apiVersion": "example.com/v1", "fieldsType": "FieldsV1", "manager": "gitops",
        "operation": "Apply", "time": "2027-01-01T02:53:32Z", "fieldsV1": {"f:spec": {"f:size": {}}},
    });
    assert_eq!(object["metadata"]["managedFields"], json!([owner]));
}
