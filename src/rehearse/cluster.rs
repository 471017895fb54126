//! The throwaway cluster, and the releases' CRDs as it has them now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use crdsmith_core::model::{Crd, Version};
use serde_json::{Value, json};

use super::conversion::{self, StandIn};
use super::programs;
use super::release::Release;
use crate::control_plane::{ADMIN, Api, CRDS, ControlPlane, Options, wait_until};
use crate::helm;

pub struct Cluster {
    pub plane: ControlPlane,
    pub kubeconfig: PathBuf,
    pub crds: BTreeMap<String, Crd>,
    pub conversion: StandIn,
    pub is_operator_running: bool,
    /// The CRDs of any release.
    names: BTreeSet<String>,
}

/// The server's programs, and what it needs to run without nodes.
pub fn server_options() -> Result<Options> {
    let without_plugins = vec![
        "MutatingAdmissionWebhook",
        "ValidatingAdmissionWebhook",
        // No controller would remove its finalizers.
        "StorageObjectInUseProtection",
    ];
    let (api_server, etcd) = (programs::find("kube-apiserver")?, programs::find("etcd")?);
    Ok(Options { etcd, api_server, without_plugins, ..Options::default() })
}

impl Cluster {
    pub fn start(options: &Options, releases: &[Release]) -> Result<Self> {
        let hosts = conversion::hosts(releases);
        let plane = ControlPlane::start(&Options { hosts: hosts.clone(), ..options.clone() })?;
        let conversion = StandIn::new(plane.directory())?;
        hosts.iter().for_each(|host| plane.route(host, &[conversion.port]));
        let crds = releases.iter().flat_map(|release| &release.crds);
        Ok(Self {
            kubeconfig: plane.kubeconfig(&[(ADMIN, plane.token(ADMIN))], "default")?,
            plane,
            crds: BTreeMap::new(),
            conversion,
            is_operator_running: false,
            names: crds.map(|crd| crd.name().to_owned()).collect(),
        })
    }

    pub fn api(&self) -> &Api {
        &self.plane.api
    }

    /// Leaves a command no way to find another cluster than that of `kubeconfig`.
    pub fn confine(&self, command: &mut Command, kubeconfig: &Path) {
        helm::forget_clusters(command);
        // kube sends even requests for loopback through a proxy.
        command.env_remove("HTTPS_PROXY").env_remove("https_proxy");
        command.env("KUBECONFIG", kubeconfig).env("KUBERC", "off");
        command.env("KUBECACHEDIR", self.plane.directory().join("cache"));
    }

    /// Waits until the CRDs are in force, and reads them. `release` converts from now on. The inner
    /// error says why a CRD will never be served.
    pub fn settle(&mut self, release: &Release) -> Result<Result<(), String>> {
        self.crds.clear();
        for name in &self.names {
            let mut crd = Value::Null;
            wait_until(&format!("{name} is established"), || {
                let answer = self.plane.api.get(&format!("{CRDS}/{name}"))?;
                if answer.status == 404 {
                    crd = Value::Null;
                    return Ok(true);
                }
                crd = answer.accepted(format!("read {name}"))?;
                if !self.is_operator_running {
                    self.conversion.introduce(&self.plane.api, &crd)?;
                }
                let is_decided = condition(&crd, "Established", "True").is_some()
                    || condition(&crd, "NamesAccepted", "False").is_some();
                Ok(is_decided && crd["metadata"]["deletionTimestamp"].is_null())
            })?;
            if let Some(refusal) = condition(&crd, "NamesAccepted", "False") {
                return Ok(Err(format!("{name}: {}", refusal["message"].as_str().unwrap_or(""))));
            }
            if !crd.is_null() {
                self.crds.insert(name.clone(), Crd::from_value(&crd)?);
            }
        }
        self.plane.wait_for_crd_changes()?;
        self.conversion.convert_by(release, self.crds.values())
    }

    /// Whether its webhook is one that nothing here serves.
    pub fn cannot_convert(&self, crd: &Crd) -> bool {
        crd.has_webhook() && !self.is_operator_running && !self.conversion.serves(crd)
    }

    /// The served versions in which every stored object can be read. The storage version is first.
    pub fn readable<'c>(&self, crd: &'c Crd) -> Vec<&'c Version> {
        let mut versions: Vec<_> = crd.spec.versions.iter().filter(|it| it.served).collect();
        versions.sort_by_key(|version| !version.storage);
        if self.cannot_convert(crd) {
            versions.retain(|version| version.storage && stored_versions(crd).len() <= 1);
        }
        versions
    }

    pub fn create_namespace(&self, name: &str) -> Result<()> {
        let namespace = json!({"metadata": {"name": name}});
        // It may exist, and an invalid name is for the request that uses it to report.
        self.api().post("/api/v1/namespaces", &namespace).map(drop)
    }
}

fn condition<'c>(crd: &'c Value, name: &str, status: &str) -> Option<&'c Value> {
    let mut conditions = crd["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|it| it["type"] == name && it["status"] == status)
}

pub fn stored_versions(crd: &Crd) -> &[String] {
    crd.status.as_ref().map_or(&[], |status| &status.stored_versions)
}

/// The collection in the namespace of `object`, or across all if it has none.
pub fn collection_path(crd: &Crd, version: &str, object: &Value) -> String {
    let namespace = object["metadata"]["namespace"].as_str();
    let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/apis/{}/{version}{namespace}/{}", crd.spec.group, crd.spec.names.plural)
}

pub fn object_path(crd: &Crd, version: &str, object: &Value) -> String {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    format!("{}/{name}", collection_path(crd, version, object))
}
