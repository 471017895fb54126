//! Random creates, updates and status writes: the verdict, and what is stored.

use fastrand::Rng;
use serde_json::{Value, json};

use super::random::{self, merge, one_of, pick, pointers, seeded};
use super::{by_line, is_error, is_not_checked, stream};
use crate::server::{CRDS, Response, Server, collection_path};
use crate::support::{Scratch, other_kube_version};

const GROUP: &str = "validate.example.com";
const KINDS: u64 = 24;
const CREATES_PER_KIND: usize = 60;
const APPLIES_PER_KIND: usize = 40;
const UPDATES_PER_KIND: usize = 40;

struct Case {
    object: Value,
    old: Option<Value>,
    response: Response,
}

fn root_of<'a>(crd: &'a Value, version: &str) -> &'a Value {
    &crd["spec"]["versions"][usize::from(version == "v2")]["schema"]["openAPIV3Schema"]
}

fn random_crd(random: &mut Rng, plural: &str) -> Value {
    let mut root = json!({"type": "object", "properties": {
        "spec": random::object(random, 3, true),
        "status": random::object(random, 1, true),
    }});
    for part in ["spec", "status"] {
        random::add_rule(random, &mut root["properties"][part], true);
        root["properties"][part]["properties"]["replicas"] = json!({"type": "integer"});
    }
    match random.u8(..8) {
        0 => root["required"] = json!(["spec"]),
        1 => root["properties"]["status"]["default"] = json!({}),
        2 => root["x-kubernetes-preserve-unknown-fields"] = true.into(),
        3 => {
            root["x-kubernetes-validations"] =
                json!([{"rule": "!self.metadata.name.endsWith('7')"}])
        }
        4 => {
            let name = json!({"type": "string", "pattern": "[^3]$"});
            root["properties"]["metadata"] =
                json!({"type": "object", "properties": {"name": name}});
        }
        _ => {}
    }
    let mut crd = random::crd(GROUP, plural, root);
    crd["spec"]["scope"] = pick(random, &["Namespaced", "Namespaced", "Cluster"]).into();
    let scale =
        json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
    let versions = crd["spec"]["versions"].as_array_mut().unwrap();
    versions[0]["subresources"] =
        one_of(random, &json!([{}, {"status": {}}, {"status": {}, "scale": scale}]));
    let mut second = versions[0].clone();
    merge(&mut second, json!({"name": "v2", "storage": false}));
    second["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["added"] =
        random::schema(random, 0, true);
    versions.push(second);
    crd
}

/// The same kind with no constraints, under which invalid objects can be stored.
fn loosened(crd: &Value) -> Value {
    let root = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let mut loose = random::crd(GROUP, crd["spec"]["names"]["plural"].as_str().unwrap(), root);
    loose["spec"]["scope"] = crd["spec"]["scope"].clone();
    loose
}

fn random_object(random: &mut Rng, crd: &Value, version: &str, name: &str) -> Value {
    let (root, faults) = (root_of(crd, version), pick(random, &[0, 1, 3, 8]));
    let mut object = json!({
        "apiVersion": format!("{GROUP}/{version}"),
        "kind": crd["spec"]["names"]["kind"],
        "metadata": {"name": name, "namespace": "default"},
    });
    for (part, chance) in [("spec", 95), ("status", 50), ("other", 5)] {
        if random.u8(..100) < chance {
            object[part] = random::value(random, &root["properties"][part], faults);
        }
    }
    object
}

/// Changes one place: to a value that may fit, to any value, or by removing or reordering.
fn edit(random: &mut Rng, object: &mut Value, root: &Value, part: &str) {
    let pointer = format!("/{part}{}", pick(random, &pointers(&object[part])));
    let schema = pointer.split('/').skip(1).fold(root, |schema, step| {
        let children =
            [&schema["properties"][step], &schema["items"], &schema["additionalProperties"]];
        children.into_iter().find(|child| child.is_object()).unwrap_or(&Value::Null)
    });
    let Some(value) = object.pointer_mut(&pointer) else {
        return object[part] = random::value(random, schema, 0);
    };
    match (random.u8(..6), value) {
        (0, _) => object["metadata"]["labels"] = json!({"touched": "yes"}),
        (1 | 2, Value::Array(items)) => items.reverse(),
        (3, Value::Array(items)) => items.push(random::value(random, &schema["items"], 0)),
        (1, Value::Object(fields)) => drop(fields.remove(pick(random, &["a", "b", "c"]))),
        (_, value) => *value = random::value(random, schema, 10),
    }
}

fn create(random: &mut Rng, crd: &Value, number: usize) -> Case {
    let version = pick(random, &["v1", "v1", "v2"]);
    let mut object = random_object(random, crd, version, &format!("new-{number}"));
    merge(&mut object["metadata"], random::metadata(random, 6));
    if random.u8(..30) == 0 {
        object["metadata"]["name"] =
            pick(random, &["Upper", "a.b", "a..b", &"a".repeat(254)]).into();
    }
    let path = collection_path(crd, version, "default") + "?dryRun=All";
    Case { response: Server::shared().post(&path, &object), object, old: None }
}

fn apply(random: &mut Rng, crd: &Value, number: usize) -> Case {
    let name = format!("applied-{number}");
    let mut object = random_object(random, crd, "v1", &name);
    let pointer = format!("/spec{}", pick(random, &pointers(&object["spec"])));
    if let Some(value) = object.pointer_mut(&pointer).filter(|_| random.bool()) {
        *value = Value::Null;
    }
    let path = format!("{}/{name}?dryRun=All", collection_path(crd, "v1", "default"));
    Case { response: Server::shared().apply(&path, "test", &object), object, old: None }
}

fn update(random: &mut Rng, crd: &Value, old: Value, subresource: &str) -> Case {
    let (server, version) = (Server::shared(), pick(random, &["v1", "v1", "v2"]));
    let path = format!(
        "{}/{}",
        collection_path(crd, version, "default"),
        old["metadata"]["name"].as_str().unwrap()
    );
    let mut object = server.get(&path).ok();
    let part = pick(random, &["spec", "spec", "spec", "status"]);
    edit(
        random,
        &mut object,
        root_of(crd, version),
        if subresource.is_empty() { part } else { "status" },
    );
    Case {
        response: server.put(&format!("{path}{subresource}?dryRun=All"), &object),
        object,
        old: Some(old),
    }
}

/// Without what only a server can fill in.
fn comparable(mut object: Value) -> Value {
    let added = ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
    object["metadata"].as_object_mut().unwrap().retain(|key, _| !added.contains(&key.as_str()));
    object
}

fn disagreement(case: &Case, findings: &[Value], stored: &Value, is_apply: bool) -> Option<String> {
    // An apply refuses most unknown fields. The others it prunes, as the stored object shows.
    let is_pruned = !is_apply || case.response.is_success();
    let (unknown, errors): (Vec<_>, Vec<_>) = findings
        .iter()
        .filter(|found| is_error(found))
        .partition(|found| found["rule"] == "field-unknown" && is_pruned);
    let Response { body, warnings, .. } = &case.response;
    let pruned = warnings.iter().filter(|warning| warning.starts_with("unknown field")).count();
    if errors.is_empty() != case.response.is_success() {
        Some(format!("server: {}\n  validate: {}", case.response.message(), json!(errors)))
    } else if errors.is_empty() && !is_apply && pruned != unknown.len() {
        Some(format!("server: {warnings:?}\n  validate: {}", json!(unknown)))
    } else if errors.is_empty() && comparable(body.clone()) != comparable(stored.clone()) {
        Some(format!(
            "server stores: {}\n  validate stores: {}",
            comparable(body.clone()),
            comparable(stored.clone())
        ))
    } else {
        None
    }
}

fn assert_agreement(crds: &[Value], cases: &[Case], flags: &[&str]) -> Vec<String> {
    let (scratch, is_apply) = (Scratch::new(), flags.contains(&"--server-side"));
    scratch.write("crds.yaml", stream(crds));
    scratch.write("old.yaml", stream(cases.iter().filter_map(|case| case.old.as_ref())));
    let arguments = ["validate", "--crds=crds.yaml", "--stored", "--format=json", "-"];
    let old: &[&str] = if is_apply { &[] } else { &["--old=old.yaml"] };
    let run = scratch.run_with_stdin(
        &[&arguments, old, flags].concat(),
        stream(cases.iter().map(|case| &case.object)),
    );
    let (report, findings) = (run.json(), by_line(run.findings(), cases.len()));
    let (mut not_checked, mut forgiven, mut disagreements) = (0, 0, Vec::new());
    for ((case, findings), stored) in
        cases.iter().zip(&findings).zip(report["stored"].as_array().unwrap())
    {
        if findings.iter().any(is_not_checked) {
            not_checked += 1;
        } else if let Some(how) = disagreement(case, findings, &stored["object"], is_apply) {
            let crd = crds
                .iter()
                .find(|crd| crd["spec"]["names"]["kind"] == case.object["kind"])
                .unwrap();
            let old = case.old.clone().map(comparable).unwrap_or_default();
            disagreements.push(format!(
                "{how}\n  new: {}\n  old: {old}\n  schema: {}",
                comparable(case.object.clone()),
                root_of(crd, "v2")
            ));
        }
        let is_forgiven = |found: &Value| found["level"] == "warning";
        forgiven += usize::from(case.response.is_success() && findings.iter().any(is_forgiven));
    }
    let (total, accepted) =
        (cases.len(), cases.iter().filter(|case| case.response.is_success()).count());
    eprintln!(
        "{total} writes {flags:?}, {} of them updates: {accepted} accepted, {forgiven} thanks to ratcheting, \
         {not_checked} not checked, {} disagreements",
        report["updates"],
        disagreements.len()
    );
    assert_eq!(report["checked"], total);
    let is_before_1_33 = other_kube_version().is_some_and(|version| version.as_str() < "1.33");
    let ratchets = !(is_before_1_33 && flags.contains(&"--subresource=status"));
    assert!(
        not_checked * 100 < total
            && (forgiven > 0 || is_apply || !ratchets)
            && (total / 10..total * 9 / 10).contains(&accepted)
    );
    disagreements
}

/// A CRD, with writes to its objects, writes to their status, and server-side applies.
fn kind_with_writes(number: u64) -> (Value, Vec<Case>, Vec<Case>, Vec<Case>) {
    let (server, random) = (Server::shared(), &mut seeded(100 + number));
    let crd = std::iter::repeat_with(|| random_crd(random, &format!("things{number}")))
        .find(|crd| server.post(&format!("{CRDS}?dryRun=All"), crd).is_success())
        .unwrap();
    server.install_crd(&loosened(&crd));
    let store = |number| {
        let object = random_object(random, &crd, "v1", &format!("old-{number}"));
        server.post(&collection_path(&crd, "v1", "default"), &object).ok()
    };
    let stored: Vec<_> = (0..UPDATES_PER_KIND).map(store).collect();
    server.install_crd(&crd);
    let mut writes: Vec<_> =
        (0..CREATES_PER_KIND).map(|number| create(random, &crd, number)).collect();
    writes.extend(stored.iter().map(|old| update(random, &crd, old.clone(), "")));
    let has_status = crd["spec"]["versions"][0]["subresources"]["status"].is_object();
    let status_writes = (stored.into_iter().take(if has_status { 20 } else { 0 }))
        .map(|old| update(random, &crd, old, "/status"))
        .collect();
    let applies = (0..APPLIES_PER_KIND).map(|number| apply(random, &crd, number)).collect();
    (crd, writes, status_writes, applies)
}

#[test]
fn random_writes_get_the_servers_verdict_and_result() {
    let (mut crds, mut writes, mut status_writes) = (Vec::new(), Vec::new(), Vec::new());
    let mut applies = Vec::new();
    // Most of a kind's time is spent waiting for its CRD to come into force.
    let kinds: Vec<_> =
        (0..KINDS).map(|number| std::thread::spawn(move || kind_with_writes(number))).collect();
    for kind in kinds {
        let (crd, to_objects, to_status, applied) = kind.join().unwrap();
        crds.push(crd);
        writes.extend(to_objects);
        status_writes.extend(to_status);
        applies.extend(applied);
    }
    let mut disagreements = assert_agreement(&crds, &writes, &[]);
    disagreements.extend(assert_agreement(&crds, &status_writes, &["--subresource=status"]));
    disagreements.extend(assert_agreement(&crds, &applies, &["--server-side"]));
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
}
