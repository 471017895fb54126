//! Which cluster to talk to, found as kubectl finds it.

use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use kube::config::{Config, KubeConfigOptions, Kubeconfig, KubeconfigError};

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

/// The kubeconfig and its context if there is one, and otherwise the pod's service account.
pub async fn configuration(connection: &Connection) -> Result<(Config, Option<String>)> {
    let context = connection.context.as_deref();
    let is_named = context.is_some() || connection.kubeconfig.is_some();
    let is_in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
    let read = connection.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let kubeconfig = match read {
        Ok(kubeconfig) => kubeconfig,
        Err(error) if is_absent(&error) && !is_named && is_in_pod => {
            let config = Config::incluster().context("cannot use this pod's service account")?;
            return Ok((config, None));
        }
        Err(error) => {
            bail!("there is no cluster to talk to: {error}; set KUBECONFIG to a kubeconfig file")
        }
    };
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let Some(name) = context.or(kubeconfig.current_context.as_deref()).map(str::to_owned) else {
        bail!("the kubeconfig has no current context; name one of: {}", known.join(", "));
    };
    if !known.contains(&name.as_str()) {
        let hint = crdsmith_core::wording::did_you_mean(&name, known.iter().copied());
        let hint = hint.unwrap_or_else(|| format!("it has: {}", known.join(", ")));
        bail!("the kubeconfig has no context `{name}`; {hint}");
    }
    let options = KubeConfigOptions { context: Some(name.clone()), ..Default::default() };
    let config = (Config::from_custom_kubeconfig(kubeconfig, &options).await)
        .map_err(|error| anyhow!("cannot use the context `{name}`: {error}"))?;
    Ok((config, Some(name)))
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}
