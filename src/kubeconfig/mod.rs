//! Which cluster to talk to, found as kubectl finds it.

mod exec_plugin;
mod proxy;
mod transport;

use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use crdsmith_cluster::{Client, ClientOptions, Error, Installed, Progress};
use crdsmith_core::model::Crd;
use kube::config::{Config, ExecAuthCluster, Kubeconfig, KubeconfigError};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use self::proxy::proxy_for;
pub use self::transport::KubeTransport;
use crate::report;

/// Which cluster, and how gently to treat it.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster options")]
pub struct Connection {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The most objects to write in a second
    #[arg(long, value_name = "OBJECTS", default_value = "50")]
    pub rate: NonZeroU32,
}

impl Connection {
    /// A client, and the context that it uses; none inside a pod.
    pub fn connect(&self) -> Result<(Client, Option<String>)> {
        let (config, context) = configuration(self)?;
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let name = match &context {
            Some(context) => format!("the cluster `{context}` ({url})"),
            None => format!("this pod's cluster ({url})"),
        };
        let next = match config.proxy_url.as_ref().and_then(http::Uri::host) {
            Some(proxy) => format!("check the proxy {proxy}, and that the cluster is running"),
            None => "check that it is running, or name another context".to_owned(),
        };
        let on_progress = Box::new(|progress: Progress<'_>| match progress {
            Progress::Warning(finding) => report::note(report::text::finding(finding)),
            _ => report::note(progress),
        });
        let (rate, cancel) = (self.rate, Default::default());
        let options = ClientOptions { name: name.clone(), url, rate, on_progress, cancel };
        match Client::connect(KubeTransport::new(config)?, options) {
            Err(Error::Unreachable(cause)) => bail!("cannot reach {name}: {cause}; {next}"),
            connected => Ok((connected?, context)),
        }
    }
}

/// Every CRD of the cluster that a kubeconfig context names, with its `status.storedVersions`.
pub fn cluster_crds(context: Option<&str>) -> Result<Vec<Crd>> {
    let (context, mut crds) = (context.map(str::to_owned), Vec::new());
    let (client, _) = Connection { kubeconfig: None, context, rate: NonZeroU32::MAX }.connect()?;
    Installed::for_each(&client, |Installed { mut crd, .. }| {
        // Who owns a webhook's `caBundle` decides whether the webhook can be dropped.
        let has_webhook = crd.has_webhook();
        crd.metadata.extra.retain(|key, _| has_webhook && key == "managedFields");
        crds.push(crd);
        Ok(())
    })?;
    Ok(crds)
}

/// The kubeconfig and its context if there is one, and otherwise the pod's service account.
fn configuration(connection: &Connection) -> Result<(Config, Option<String>)> {
    let context = connection.context.as_deref();
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let is_named = context.is_some() || connection.kubeconfig.is_some() || listed.is_some();
    let files: Vec<PathBuf> = match (&connection.kubeconfig, listed) {
        (Some(file), _) => vec![file.clone()],
        (None, Some(list)) => std::env::split_paths(&list).collect(),
        (None, None) => Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
    };
    let Some(kubeconfig) = merged(&files)? else {
        if !is_named && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            let config = Config::incluster().context("cannot use this pod's service account")?;
            return Ok((config, None));
        }
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        bail!(
            "there is no cluster to talk to: found no kubeconfig at {}; set KUBECONFIG to one",
            files.join(" or ")
        );
    };
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let Some(name) = context.or(kubeconfig.current_context.as_deref()) else {
        bail!("the kubeconfig has no current context; name one of: {}", known.join(", "));
    };
    let Some(context) = kubeconfig.contexts.iter().find(|context| context.name == name) else {
        let hint = crdsmith_core::wording::did_you_mean(name, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("it has: {}", known.join(", ")));
        bail!("the kubeconfig has no context `{name}`; {hint}");
    };
    let config = of_context(&kubeconfig, &context.context.clone().unwrap_or_default())
        .with_context(|| format!("cannot use the context `{name}`"))?;
    Ok((config, Some(name.to_owned())))
}

/// Nothing if none of the files exists.
fn merged(files: &[PathBuf]) -> Result<Option<Kubeconfig>> {
    let mut merged: Option<Kubeconfig> = None;
    for file in files {
        let next = match Kubeconfig::read_from(file) {
            Err(KubeconfigError::ReadConfig(cause, _)) if cause.kind() == ErrorKind::NotFound => {
                continue;
            }
            read => read.and_then(|next| merged.take().unwrap_or_default().merge(next)),
        };
        merged = Some(next.map_err(|error| {
            anyhow!("there is no cluster to talk to: {error}; correct {}", file.display())
        })?);
    }
    Ok(merged)
}

/// kube's own loader reads the proxy variables otherwise than kubectl, and fails on some.
fn of_context(kubeconfig: &Kubeconfig, context: &kube::config::Context) -> Result<Config> {
    let cluster = (kubeconfig.clusters.iter().find(|named| named.name == context.cluster))
        .and_then(|named| named.cluster.as_ref())
        .with_context(|| format!("the kubeconfig has no cluster `{}`", context.cluster))?;
    let loaded = ExecAuthCluster::try_from(cluster)?;
    let server = cluster.server.as_deref().context("its cluster has no `server`")?;
    let mut config = Config::new(server.parse().context("its cluster's `server` is no URL")?);
    if let Some(pem) = &loaded.certificate_authority_data {
        let roots = CertificateDer::pem_slice_iter(pem).map(|root| root.map(|root| root.to_vec()));
        let roots = roots.collect::<Result<_, _>>();
        config.root_cert = Some(roots.context("its certificate authority is no PEM")?);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = proxy_for(&config.cluster_url, cluster.proxy_url.as_deref())?;

    let user =
        kubeconfig.auth_infos.iter().find(|named| Some(&named.name) == context.user.as_ref());
    let mut user = user.and_then(|named| named.auth_info.clone()).unwrap_or_default();
    if user.token.is_some() || user.token_file.is_some() || user.username.is_some() {
        user.exec = None;
    }
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(loaded);
    }
    config.auth_info = user;
    Ok(config)
}
