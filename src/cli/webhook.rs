//! `crdsmith webhook`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use crdsmith_core::conversion::Converter;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Crd;

use super::migrate::MigrationArgs;
use crate::cli::{Context, Exit};
use crate::input::kustomize::render_crds;
use crate::{report, webhook};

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

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let migrations = args.migrations.load(context)?;
    let crds = render_crds(&args.crds, context.kustomize)?.complete()?;
    let crds: Vec<_> = crds.into_iter().map(|file| file.crd).collect();
    if !args.crds.is_empty() {
        migrations.iter().try_for_each(|migration| require_schemas(migration, &crds))?;
    }
    let converter = Converter::of(migrations, crds)?;
    if args.crds.is_empty() {
        report::note(
            "without --crds, a field that one version lacks survives only if a `remove` or `default` step names it",
        );
    }
    let tls = webhook::TlsFiles { chain: args.tls_cert, key: args.tls_key };
    let max_request_bytes = args.max_request_bytes;
    webhook::serve(converter, webhook::Options { address: args.listen, tls, max_request_bytes })?;
    Ok(Exit::Fine)
}

/// A mistaken --crds would otherwise lose fields without a word.
fn require_schemas(migration: &Migration, crds: &[Crd]) -> Result<()> {
    let target = &migration.target;
    let Some(version) = &target.to_version else { return Ok(()) };
    for kind in &target.kinds {
        let is_it = |crd: &Crd| {
            target.names(crd) && crd.spec.names.kind == *kind && crd.version(version).is_some()
        };
        ensure!(
            crds.iter().any(is_it),
            "--crds has no {kind} with a version {version}, which {} converts to",
            migration.file.display()
        );
    }
    Ok(())
}
