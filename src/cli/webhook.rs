//! `crdsmith webhook`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use crdsmith_core::conversion::Converter;
use crdsmith_operator::webhook::{Identity, Options, Webhook};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::migrate::MigrationArgs;
use crate::cli::{Context, Exit};
use crate::input::kustomize::render_crds;
use crate::report;

const AFTER_HELP: &str = "\
Examples:
  crdsmith webhook -m to-v1.yaml --crds generated --tls-cert tls.crt --tls-key tls.key
  crdsmith webhook -m to-v1beta1.yaml -m to-v1.yaml --crds /etc/crds --listen 0.0.0.0:9443 \\
      --tls-cert /tls/tls.crt --tls-key /tls/tls.key

A ConversionReview may be posted to any path, such as /convert. GET /healthz answers probes.";

/// Serve migrations as a conversion webhook
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    migrations: MigrationArgs,
    /// The CRDs, so that fields which only some versions have survive too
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
    let crds = render_crds(&args.crds, context.kustomize)?.complete()?;
    let converter = Converter::of(migrations, crds.into_iter().map(|file| file.crd).collect())?;
    converter.check().map_err(|error| anyhow!("{error}; give it with --crds"))?;
    let identity = Identity::from_files(args.tls_cert, args.tls_key)?;
    let options =
        Options { max_request_bytes: args.max_request_bytes, on_event: Arc::new(report::note) };
    let webhook = Webhook::new(converter, identity, options)?;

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
