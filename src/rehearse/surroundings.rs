//! What a chart expects of a real cluster: namespaces, other projects' kinds, and finished hooks.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;
use crdsmith_core::finding::Finding;
use crdsmith_core::model::split_api_version;
use crdsmith_core::wording::{first_few, inert};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::release::Release;
use super::rules::NOT_REHEARSED;
use crate::chart::{self, Manifest};
use crate::control_plane::{Api, CRDS, wait_until};
use crate::report;

/// Creates the namespaces that `release` uses, and CRDs for kinds such as cert-manager's.
pub fn provide(cluster: &Cluster, release: &Release) -> Result<()> {
    let is_rendered = |name: &str| {
        release.manifests().any(|(_, it)| it.kind() == "Namespace" && it.name() == name)
    };
    let used = BTreeSet::from_iter(release.manifests().map(|(namespace, _)| namespace));
    for namespace in used.into_iter().filter(|name| !is_rendered(name)) {
        cluster.create_namespace(namespace)?;
    }
    let kinds = release.manifests().map(|(_, it)| (split_api_version(it.api_version()), it.kind()));
    let kinds = BTreeSet::from_iter(kinds);
    for &((group, _), kind) in &kinds {
        let is_own = release.crds.iter().any(|crd| crd.spec.group == group);
        if group.contains('.') && !is_own && !is_built_in(cluster.api(), group)? {
            let alike = kinds.iter().filter(|it| it.0.0 == group && it.1 == kind);
            add_kind(cluster.api(), group, kind, &Vec::from_iter(alike.map(|it| it.0.1)))?;
        }
    }
    Ok(())
}

/// The server has an APIService for each version, and marks those of its own groups.
fn is_built_in(api: &Api, group: &str) -> Result<bool> {
    let path = "/apis/apiregistration.k8s.io/v1/apiservices\
                ?labelSelector=kube-aggregator.kubernetes.io%2Fautomanaged%3Donstart";
    let list = api.get(path)?.accepted("list the server's groups")?;
    let mut services = list["items"].as_array().into_iter().flatten();
    Ok(group == "apiregistration.k8s.io" || services.any(|it| it["spec"]["group"] == group))
}

/// Installs a CRD that takes any object.
fn add_kind(api: &Api, group: &str, kind: &str, versions: &[&str]) -> Result<()> {
    let plural = format!("{}s", kind.to_lowercase());
    let path = format!("{CRDS}/{plural}.{group}");
    let installed = api.get(&path)?.body;
    let known = installed["spec"]["versions"].as_array().into_iter().flatten();
    let mut names: Vec<_> = known.filter_map(|version| version["name"].as_str()).collect();
    names.extend(Vec::from_iter(versions.iter().filter(|it| !names.contains(it))));
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == names[0], "schema": {"openAPIV3Schema": schema}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{group}"),
            "annotations": {"api-approved.kubernetes.io": "unapproved"},
        },
        "spec": {
            "group": group,
            "names": {"kind": kind, "plural": plural},
            "scope": if kind.starts_with("Cluster") { "Cluster" } else { "Namespaced" },
            "versions": Value::from_iter(names.iter().map(version)),
        },
    });
    // Helm says best what is wrong with a kind that can have no CRD.
    if !api.apply(&path, &crd)?.is_success() {
        return Ok(());
    }
    if installed["spec"].is_null() {
        let name = inert(&format!("{kind}.{group}"));
        report::note(format_args!("note: taking {name} for another project's, with any fields"));
    }
    wait_until(&format!("{kind} is served"), || {
        let found = api.get(&format!("/apis/{group}/{}", names[names.len() - 1]))?.body;
        Ok(found["resources"].as_array().into_iter().flatten().any(|it| it["kind"] == kind))
    })
}

/// Whether it is a hook with containers that an install, upgrade or rollback waits for.
pub fn is_hook_with_containers(manifest: &Manifest) -> bool {
    ["Job", "Pod"].contains(&manifest.kind())
        && manifest.hooks().any(|hook| !hook.contains("test") && !hook.ends_with("-delete"))
}

/// Runs `helm` while something stands in for the nodes that would run the chart's hooks.
pub fn finishing_hooks<T>(
    cluster: &Cluster,
    chart: &chart::Release,
    helm: impl FnOnce() -> T,
) -> T {
    if !chart.manifests.iter().any(is_hook_with_containers) {
        return helm();
    }
    let (api, (running, ended)) = (cluster.api(), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                // If this keeps failing, helm times out and names the hook.
                let _ = finish_hooks(api);
            }
        });
        let _running = running;
        helm()
    })
}

fn finish_hooks(api: &Api) -> Result<()> {
    let time = "2000-01-01T00:00:00Z";
    let conditions =
        ["SuccessCriteriaMet", "Complete"].map(|it| json!({"type": it, "status": "True"}));
    let job = json!({"startTime": time, "completionTime": time, "conditions": conditions});
    let pod = json!({"phase": "Succeeded"});
    for (group, plural, status) in [("/apis/batch/v1", "jobs", job), ("/api/v1", "pods", pod)] {
        let list = api.get(&format!("{group}/{plural}"))?.body;
        for item in list["items"].as_array().into_iter().flatten() {
            let [namespace, name] =
                ["namespace", "name"].map(|key| item["metadata"][key].as_str().unwrap_or_default());
            let path = format!("{group}/namespaces/{namespace}/{plural}/{name}/status");
            api.merge_patch(&path, &json!({"status": status}))?;
        }
    }
    Ok(())
}

/// The parts of the charts that need a node.
pub fn not_run(release: &Release) -> Option<Finding> {
    let needs_node = |manifest: &&Manifest| {
        is_hook_with_containers(manifest) || manifest.kind().ends_with("WebhookConfiguration")
    };
    let left = release.manifests().map(|(_, manifest)| manifest).filter(needs_node);
    let left: Vec<_> = left.map(Manifest::to_string).collect();
    let message = format!("no container runs, so nothing tries {}", first_few(&left, 4));
    (!left.is_empty()).then(|| Finding::new(&NOT_REHEARSED, message))
}
