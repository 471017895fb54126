//! Which cluster to talk to, found as kubectl finds it.

mod credentials;
mod exec_plugin;
mod file;
mod proxy;
mod tls_limits;
mod transport;

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use crdsmith_cluster::{Client, ClientOptions, Error, Installed, Progress};
use crdsmith_core::model::Crd;
use http::Uri;
use kube::config::{AuthInfo, Cluster, Config, ExecAuthCluster};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use self::file::Kubeconfig;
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
        let next = match config.proxy_url.as_ref().and_then(Uri::host) {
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
            Err(Error::Unreachable(cause)) => {
                let next = tls_limits::advice(&cause).unwrap_or(next);
                bail!("cannot reach {name}: {cause}; {next}")
            }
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
    let Some(kubeconfig) = Kubeconfig::merged(&files)? else {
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
    let known: Vec<_> = kubeconfig.contexts.keys().map(String::as_str).collect();
    let Some(name) = context.or(kubeconfig.current_context.as_deref()) else {
        bail!("the kubeconfig has no current context; name one of: {}", known.join(", "));
    };
    let Some(context) = kubeconfig.contexts.get(name) else {
        let hint = crdsmith_core::wording::did_you_mean(name, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("it has: {}", known.join(", ")));
        bail!("the kubeconfig has no context `{name}`; {hint}");
    };
    let config = (kubeconfig.cluster_and_user(context))
        .and_then(|(cluster, user)| config_of(&cluster, user))
        .with_context(|| format!("cannot use the context `{name}`"))?;
    Ok((config, Some(name.to_owned())))
}

/// kube's own loader reads the proxy variables otherwise than kubectl, and fails on some.
fn config_of(cluster: &Cluster, user: AuthInfo) -> Result<Config> {
    let loaded = ExecAuthCluster::try_from(cluster)?;
    let server = cluster.server.as_deref().context("its cluster has no `server`")?;
    let url =
        if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
    let url = url.ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
    let mut config = Config::new(url.context("its cluster's `server` is no https or http URL")?);
    if let Some(pem) = &loaded.certificate_authority_data {
        let roots = CertificateDer::pem_slice_iter(pem).map(|root| root.map(|root| root.to_vec()));
        let roots = roots.collect::<Result<_, _>>();
        config.root_cert = Some(roots.context("its certificate authority is no PEM")?);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = proxy_for(&config.cluster_url, cluster.proxy_url.as_deref())?;

    let mut user = credentials::chosen(user, config.cluster_url.scheme_str() == Some("https"))?;
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(loaded);
    }
    config.auth_info = user;
    Ok(config)
}
