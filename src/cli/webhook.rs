//! `crdsmith webhook`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use crdsmith_core::conversion::{Converter, ErrorKind};
use crdsmith_core::model::Crd;
use crdsmith_operator::webhook::{Identity, Options, Webhook};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::migrate::MigrationArgs;
use crate::cli::{Context, Exit};
use crate::generate::fresh_crds;
use crate::input::kustomize::render_crds;
use crate::report;

const AFTER_HELP: &str = "\
Examples:
  crdsmith webhook -m to-v1.yaml --crds generated --tls-cert tls.crt --tls-key tls.key
  crdsmith webhook -m to-v1beta1.yaml -m to-v1.yaml --crds /etc/crds --listen 0.0.0.0:9443 \\
      --tls-cert /tls/tls.crt --tls-key /tls/tls.key

A ConversionReview may be posted to any path, such as /convert. GET /healthz answers probes,
and GET /metrics Prometheus.";

const NO_CRDS: &str = "the webhook cannot convert without the schemas; give the CRDs with --crds";

/// Serve migrations as a conversion webhook
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    /// The CRDs, or `cluster:[CONTEXT]` to follow the installed ones [default: the config's]
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// The certificate chain, in PEM; it is read again when it changes
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    /// Where to listen; in a pod, 0.0.0.0:9443
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9443")]
    listen: SocketAddr,
    /// Refuse larger requests
    #[arg(long, value_name = "BYTES", default_value_t = 32 << 20)]
    max_request_bytes: usize,
}

/// Serves until SIGTERM or Ctrl-C, then finishes the requests that it has begun.
pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = args.migrations.load(context)?;
    let cluster = args.crds.iter().find_map(|path| path.to_str()?.strip_prefix("cluster:"));
    let crds = match (cluster, args.crds.len()) {
        (None, 0) => {
            let project = context.project_if_any()?.context(NO_CRDS)?;
            fresh_crds(&project, context.kube_version(Some(&project)))?
        }
        (None, _) => {
            let files = render_crds(&args.crds, context.kustomize)?.complete()?;
            files.into_iter().map(|file| file.crd).collect()
        }
        (Some(name), 1) => cluster::crds(name)?,
        (Some(_), _) => bail!("`--crds cluster:` gives all the CRDs; leave out the other --crds"),
    };
    let is_converted = |crd: &Crd| migrations.iter().any(|migration| migration.target.names(crd));
    let crds: Vec<_> = crds.into_iter().filter(is_converted).collect();
    let converter = Converter::of(migrations.clone(), crds.clone())?;
    converter.check().map_err(|error| match error.kind() {
        ErrorKind::MissingSchema => anyhow!("{error}; give it with --crds"),
        _ => error.into(),
    })?;
    // The cluster's CRD may get its second version once the webhook is up.
    ensure!(
        cluster.is_some() || !converter.legs().is_empty(),
        "no CRD serves two versions that the migrations join; give --crds the CRD that has both"
    );
    let identity = Identity::from_files(args.tls_cert, args.tls_key)?;
    let options =
        Options { max_request_bytes: args.max_request_bytes, on_event: Arc::new(report::note) };
    let webhook = Webhook::new(converter, identity, options)?;
    if let Some(name) = cluster {
        cluster::follow(name, crds, migrations, webhook.clone())?;
    }

    let stop = Arc::new(Notify::new());
    let signal = stop.clone();
    ctrlc::set_handler(move || signal.notify_one()).context("cannot handle signals")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = (TcpListener::bind(args.listen).await)
            .with_context(|| format!("cannot listen on {}; change --listen", args.listen))?;
        report::note(format_args!("listening on https://{}", listener.local_addr()?));
        let stopped = async {
            stop.notified().await;
            report::note("stopping");
        };
        webhook.serve(listener, stopped).await;
        Ok(Exit::Fine)
    })
}

#[cfg(feature = "cluster")]
mod cluster {
    use std::num::NonZeroU32;
    use std::thread;
    use std::time::Duration;

    use crdsmith_cluster::Installed;
    use crdsmith_core::migration::Migration;

    use super::*;
    use crate::kubeconfig::{Connection, cluster_crds};

    const PAUSE: Duration = Duration::from_secs(1);

    pub fn crds(context: &str) -> Result<Vec<Crd>> {
        cluster_crds(Some(context).filter(|name| !name.is_empty()))
    }

    /// Gives the webhook each change to these CRDs. While they cannot be read, the last ones stay.
    pub fn follow(
        context: &str,
        mut crds: Vec<Crd>,
        migrations: Vec<Migration>,
        webhook: Webhook,
    ) -> Result<()> {
        let context = (!context.is_empty()).then(|| context.to_owned());
        let (client, _) =
            Connection { kubeconfig: None, context, rate: NonZeroU32::MAX }.connect()?;
        let mut refresh = move || -> Result<()> {
            let read = |crd: &Crd| Ok(Installed::read(&client, crd.name())?.crd);
            let now: Vec<_> = crds.iter().map(read).collect::<Result<_>>()?;
            if now.iter().zip(&crds).any(|(now, known)| now.spec != known.spec) {
                crds = now;
                webhook.set_converter(Converter::of(migrations.clone(), crds.clone())?)?;
            }
            Ok(())
        };
        thread::Builder::new().stack_size(crdsmith_core::limits::STACK_BYTES).spawn(move || {
            loop {
                thread::sleep(PAUSE);
                refresh().unwrap_or_else(|error| report::note(format_args!("{error:#}")));
            }
        })?;
        Ok(())
    }
}

#[cfg(not(feature = "cluster"))]
mod cluster {
    use super::*;

    pub fn crds(_: &str) -> Result<Vec<Crd>> {
        bail!("this crdsmith was built without its `cluster` feature; give the CRDs as files")
    }

    pub fn follow<M>(_: &str, _: Vec<Crd>, _: M, _: Webhook) -> Result<()> {
        Ok(())
    }
}
