//! What all commands share: the global flags, the config, and the exit code.

use std::path::PathBuf;
use std::sync::Once;

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use crdsmith_core::document::rules::{FILE_IS_TEMPLATE, FILE_UNREADABLE, YAML_INVALID};
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_rust::workspace::ReadMode;

use crate::config::{self, Project};
use crate::report::{self, Format, Report};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Fine = 0,
    /// There are findings at error level.
    Findings = 1,
    /// The command could not do its job.
    Failed = 2,
}

impl Exit {
    pub fn of(findings: &[Finding]) -> Self {
        let unread = [&FILE_UNREADABLE, &YAML_INVALID, &FILE_IS_TEMPLATE];
        if findings.iter().any(|finding| finding.is_error() && unread.contains(&finding.rule)) {
            Self::Failed
        } else if has_errors(findings) {
            Self::Findings
        } else {
            Self::Fine
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// The config [default: crdsmith.yaml, from the current directory upward]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Apply the rules of this Kubernetes release [default: the config's, or 1.34]
    #[arg(long, global = true, value_name = "VERSION")]
    kube_version: Option<KubeVersion>,
    /// Read CRDs from a directory that has a kustomization as `kubectl -k` renders them
    #[arg(short, long, global = true)]
    pub kustomize: bool,
    /// Whether Rust types are read from their source or compiled [default: each source's, or auto]
    #[arg(long, global = true, value_parser = read_modes(), value_name = "WAY")]
    pub read: Option<ReadMode>,
    /// How to print findings
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    #[arg(skip)]
    pub keeps_lock_file: bool,
}

impl Context {
    /// The config, for commands that cannot work without one.
    pub fn project(&self) -> Result<Project> {
        self.project_if_any()?.with_context(|| {
            format!(
                "there is no {} in this directory or above it; run `crdsmith init`, or name one \
                 with --config",
                config::FILE_NAME
            )
        })
    }

    /// The config if there is one. A broken one is an error even so.
    pub fn project_if_any(&self) -> Result<Option<Project>> {
        let Some(file) = self.config.clone().or_else(config::find) else { return Ok(None) };
        let mut project = Project::load(&file)?;
        project.read = self.read;
        project.keeps_lock_file = self.keeps_lock_file;
        crate::rules::check_ids(&project)?;
        Ok(Some(project))
    }

    pub fn kube_version(&self, project: Option<&Project>) -> KubeVersion {
        static NOTED: Once = Once::new();
        let version =
            self.kube_version.or_else(|| project?.config.kube_version).unwrap_or_default();
        let newest = KubeVersion::NEWEST_KNOWN;
        if version > newest {
            NOTED.call_once(|| {
                report::note(format_args!(
                    "note: crdsmith knows the rules of Kubernetes up to {newest}, and applies \
                     those; a {version} server may judge otherwise"
                ));
            });
        }
        version
    }

    /// How to run another command on the same config, for a finding's help.
    pub fn command(&self, name: &str) -> String {
        let Some(file) = &self.config else { return format!("crdsmith {name}") };
        let file = file.display().to_string();
        if file.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
            format!("crdsmith {name} --config {file}")
        } else {
            format!("crdsmith {name} --config '{}'", file.replace('\'', r"'\''"))
        }
    }

    /// Prints the report, and gives the exit code that its findings call for.
    pub fn finish(&self, report: &Report) -> Result<Exit> {
        report.print(self.format)?;
        Ok(Exit::of(&report.findings))
    }
}

fn read_modes() -> impl TypedValueParser<Value = ReadMode> {
    let modes = [
        PossibleValue::new("auto")
            .help("Read the source, and compile only if that would not be exact"),
        PossibleValue::new("source").help("Never compile"),
        PossibleValue::new("build").help("Always compile"),
    ];
    PossibleValuesParser::new(modes).try_map(|name| serde_json::from_value(name.into()))
}
