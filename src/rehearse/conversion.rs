//! Serves the releases' migrations as their conversion webhook, where no operator does.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use crdsmith_core::conversion::Converter;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;
use crdsmith_operator::webhook::{Identity, Options, Webhook};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::release::Release;
use crate::control_plane::{Api, CRDS};

pub struct StandIn {
    pub port: u16,
    /// Has the API server's certificate, which the webhook borrows.
    directory: PathBuf,
    listener: TcpListener,
    webhook: Option<Webhook>,
    /// The names of the CRDs that it converts.
    served: BTreeSet<String>,
    runtime: Runtime,
}

/// The names by which the API server may call a conversion webhook of these releases.
pub fn hosts(releases: &[Release]) -> Vec<String> {
    let clients = (releases.iter().flat_map(|release| &release.crds))
        .filter_map(|crd| crd.spec.conversion.as_ref()?.webhook.as_ref()?.client_config.as_ref());
    let named = clients.filter_map(|it| it.service.as_ref()).map(|it| (&*it.namespace, &*it.name));
    // An operator may point its CRDs at any Service of its chart.
    let services =
        releases.iter().flat_map(Release::manifests).filter(|it| it.1.kind() == "Service");
    let all = named.chain(services.map(|(namespace, service)| (namespace, service.name())));
    let hosts = all.map(|(namespace, name)| format!("{name}.{namespace}.svc"));
    BTreeSet::from_iter(hosts.filter(|host| host.is_ascii())).into_iter().collect()
}

/// The migrations between versions of `crd`.
pub fn across<'m>(migrations: &'m [Migration], crd: &Crd) -> Vec<&'m Migration> {
    migrations.iter().filter(|it| it.target.to_version.is_some() && it.target.names(crd)).collect()
}

impl StandIn {
    pub fn new(directory: &Path) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        Ok(Self {
            port: listener.local_addr()?.port(),
            directory: directory.to_owned(),
            listener,
            webhook: None,
            served: BTreeSet::new(),
            runtime: runtime.worker_threads(1).enable_all().build()?,
        })
    }

    pub fn serves(&self, crd: &Crd) -> bool {
        self.served.contains(crd.name())
    }

    /// The inner error is why the release's own webhook would not start.
    pub fn convert_by<'c>(
        &mut self,
        release: &Release,
        crds: impl Iterator<Item = &'c Crd>,
    ) -> Result<Result<(), String>> {
        let is_ours =
            |crd: &&Crd| crd.has_webhook() && !across(&release.migrations, crd).is_empty();
        let crds: Vec<_> = crds.filter(is_ours).cloned().collect();
        self.served = crds.iter().map(|crd| crd.name().to_owned()).collect();
        if crds.is_empty() {
            return Ok(Ok(()));
        }
        let mut migrations = release.migrations.clone();
        migrations.retain(|migration| crds.iter().any(|crd| migration.target.names(crd)));
        let refusal = |why: &dyn std::fmt::Display| format!("its webhook cannot convert: {why}");
        let converter = match Converter::of(migrations, crds) {
            Ok(converter) => converter,
            Err(why) => return Ok(Err(refusal(&why))),
        };
        if let Some(webhook) = &self.webhook {
            return Ok(webhook.set_converter(converter).map_err(|why| refusal(&why)));
        }
        let [chain, key] = ["tls.crt", "tls.key"].map(|name| self.directory.join(name));
        let _inside = self.runtime.enter();
        let identity = Identity::from_files(chain, key)?;
        let webhook = match Webhook::new(converter, identity, Options::default()) {
            Ok(webhook) => self.webhook.insert(webhook).clone(),
            Err(why) => return Ok(Err(refusal(&why))),
        };
        let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
        self.runtime.spawn(async move { webhook.serve(listener, std::future::pending()).await });
        Ok(Ok(()))
    }

    /// Makes an installed CRD trust the stand-in too, and puts that in the place of a `url`.
    pub fn introduce(&self, api: &Api, crd: &Value) -> Result<()> {
        let client = &crd["spec"]["conversion"]["webhook"]["clientConfig"];
        let mut wanted = client.clone();
        if client["url"].is_string() {
            wanted["url"] = format!("https://127.0.0.1:{}/convert", self.port).into();
        }
        if let Some(bundle) = client["caBundle"].as_str() {
            let ours = std::fs::read(self.directory.join("tls.crt"))?;
            let theirs = BASE64_STANDARD.decode(bundle)?;
            if !theirs.ends_with(&ours) {
                wanted["caBundle"] = BASE64_STANDARD.encode([theirs, ours].join(&b'\n')).into();
            }
        }
        if wanted == *client {
            return Ok(());
        }
        let path = format!("{CRDS}/{}", crd["metadata"]["name"].as_str().unwrap_or_default());
        let change = json!({"spec": {"conversion": {"webhook": {"clientConfig": wanted}}}});
        // Owning these fields would make Helm's next apply conflict.
        let owners = json!({"metadata": {"managedFields": crd["metadata"]["managedFields"]}});
        for patch in [change, owners] {
            api.merge_patch(&path, &patch)?.accepted("point a CRD at the webhook")?;
        }
        Ok(())
    }
}
