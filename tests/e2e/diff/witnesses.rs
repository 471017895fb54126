//! Puts a report's witnesses to the real server, under both CRDs.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::server::{Response, Server, collection_path};
use crate::support::{Run, files_under};

/// The CRDs in a file or directory, by name, as kubectl reads them.
pub fn read_crds(path: &Path) -> BTreeMap<String, Value> {
    let files = if path.is_dir() { files_under(path) } else { vec![path.to_owned()] };
    let mut kubectl = Server::shared().kubectl();
    kubectl.args(["patch", "--local", "--type=merge", "--patch={}", "--output=json"]);
    for file in files {
        kubectl.arg("-f").arg(file);
    }
    let output = Run::of(&mut kubectl).exits(0).stdout;
    let crds = serde_json::Deserializer::from_str(&output).into_iter::<Value>().map(Result::unwrap);
    crds.map(|crd| (crd["metadata"]["name"].as_str().unwrap().to_owned(), crd)).collect()
}

pub fn has_witness(finding: &Value) -> bool {
    finding.get("witness").or(finding.get("witnessUpdate")).is_some()
}

/// Asserts that the old CRD accepts and keeps each witness and that the new one does not. Both are
/// installed side by side, in groups under `label`. Says how many witnesses there were.
pub fn confirm(label: &str, old: &Path, new: &Path, findings: &[Value]) -> usize {
    let findings: Vec<_> = findings.iter().filter(|finding| has_witness(finding)).collect();
    if findings.is_empty() {
        return 0;
    }
    let (old, new) = (read_crds(old), read_crds(new));
    for of_crd in findings.chunk_by(|a, b| a["crd"] == b["crd"]) {
        let name = of_crd[0]["crd"].as_str().unwrap();
        let old = install(&old[name], &format!("old.{label}.diff.example.com"));
        let new = install(&new[name], &format!("new.{label}.diff.example.com"));
        for finding in of_crd {
            assert_eq!(write(&old, finding), Ok(()), "{label}: under the old CRD: {finding:#}");
            assert!(write(&new, finding).is_err(), "{label}: the new CRD keeps {finding:#}");
        }
    }
    findings.len()
}

fn install(crd: &Value, group: &str) -> Value {
    let mut crd = crd.clone();
    crd["spec"]["group"] = group.into();
    crd["metadata"] =
        json!({"name": format!("{}.{group}", crd["spec"]["names"]["plural"].as_str().unwrap())});
    Server::shared().install_crd(&crd);
    crd
}

/// Sends the witness, and says how the server refused or changed it.
fn write(crd: &Value, finding: &Value) -> Result<(), String> {
    let server = Server::shared();
    let version = finding["version"].as_str().unwrap();
    let regrouped = |object: &Value| {
        let mut object = object.clone();
        object["apiVersion"] =
            format!("{}/{version}", crd["spec"]["group"].as_str().unwrap()).into();
        object
    };
    let accepted = |response: Response| match response.status {
        200..300 => Ok(response.ok()),
        400 | 422 => Err(response.message().to_owned()),
        404 if finding["path"].is_null() => Err("the version is not served".to_owned()),
        status => panic!("{status} {}: {finding:#}", response.message()),
    };
    let update = finding.get("witnessUpdate");
    let witness = regrouped(update.map_or(&finding["witness"], |update| &update["to"]));
    let collection = collection_path(crd, version, "default");
    let path = format!("{collection}/{}", witness["metadata"]["name"].as_str().unwrap());
    let versions = crd["spec"]["versions"].as_array().unwrap();
    let has_subresource =
        versions.iter().any(|it| it["name"] == version && it["subresources"]["status"].is_object());
    let is_status = has_subresource
        && witness.get("status").is_some()
        && update.is_none_or(|update| update["from"]["status"] != update["to"]["status"]);
    let first = update.map(|update| regrouped(&update["from"]));
    let stored = if first.is_none() && !is_status {
        accepted(server.post(&format!("{collection}?dryRun=All"), &witness))?
    } else {
        // A create ignores status, so the stored object gets its own by a second write.
        let target = if is_status { format!("{path}/status") } else { path.clone() };
        let created = accepted(server.post(&collection, first.as_ref().unwrap_or(&witness)))?;
        let mut writes = first.iter().filter(|_| is_status).chain([&witness]);
        let stored = writes.try_fold(created, |mut stored, object| {
            let mut next = object.clone();
            next["metadata"] = stored["metadata"].take();
            accepted(server.put(&target, &next))
        });
        server.delete(&path).ok();
        stored?
    };
    if holds(&stored, &witness) { Ok(()) } else { Err(format!("stored as {stored}")) }
}

/// Whether `stored` has all of `sent`. It may have defaults too.
fn holds(stored: &Value, sent: &Value) -> bool {
    match (stored, sent) {
        (Value::Object(stored), Value::Object(sent)) => {
            sent.iter().all(|(key, value)| stored.get(key).is_some_and(|kept| holds(kept, value)))
        }
        (Value::Array(stored), Value::Array(sent)) => {
            stored.len() == sent.len()
                && stored.iter().zip(sent).all(|(kept, item)| holds(kept, item))
        }
        _ => stored == sent,
    }
}
