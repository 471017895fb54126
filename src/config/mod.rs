//! `crdsmith.yaml`.

pub mod chart;
mod conversion;
mod diff;
mod load;
mod operator;
mod output;
pub mod rules;
mod source;
mod waiver;
pub mod workloads;

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use crdsmith_core::apiserver::lint;
use crdsmith_core::finding::{Failure, Finding, Rule};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Phase;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::did_you_mean;
use crdsmith_core::yaml::Node;
use crdsmith_rust::lower::ControllerGen;
use crdsmith_rust::workspace::ReadMode;
use ignore::gitignore::GitignoreBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::diff::Policy;
pub use self::load::find;
pub use self::operator::{Operator, PLACEHOLDER_NAMESPACE};
pub use self::output::{Destination, FileFormat, Output, Template, is_file_name};
pub use self::source::{Source, SourceKind};
pub use self::waiver::Waiver;

pub const FILE_NAME: &str = "crdsmith.yaml";

/// The version of the file's format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// crdsmith's config. Paths are relative to this file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "crdsmith.yaml")]
pub struct Config {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = 1))]
    #[expect(dead_code, reason = "it is checked before the rest is decoded")]
    version: u32,
    /// The Kubernetes release whose rules apply. The default is 1.34.
    pub kube_version: Option<KubeVersion>,
    /// The release of controller-gen whose bytes are written. The default is 0.21.
    #[serde(default)]
    pub controller_gen: ControllerGen,
    /// Replaces the comment that starts each generated YAML file.
    pub header: Option<String>,
    /// A file that holds the header, such as a licence.
    pub header_file: Option<PathBuf>,
    /// Replaces the word YEAR in a header file.
    #[schemars(extend("type" = ["string", "integer", "null"]))]
    pub year: Option<String>,
    /// Where the CRDs come from.
    #[serde(default)]
    pub sources: Vec<Source>,
    /// Where they go.
    #[serde(default)]
    pub outputs: Vec<Output>,
    /// Files in output directories that are not orphans, as .gitignore patterns.
    #[serde(default)]
    pub ignore: Vec<String>,
    /// Migration files, oldest first. Each output keeps the old fields that their phases call for.
    #[serde(default)]
    pub migrations: Vec<MigrationEntry>,
    /// Which lint rules apply, and at what level.
    #[serde(default)]
    pub lint: lint::Settings,
    /// The release that `diff` protects: a path, `git:latest-tag`, `git:REF[:PATH]` or `cluster:`.
    pub released: Option<String>,
    /// Severity levels for the changes that `diff` reports.
    #[serde(default)]
    pub diff: Policy,
    /// Intended breaks that `diff` accepts.
    #[serde(default)]
    pub waivers: Vec<Waiver>,
    /// Helm charts that follow the types.
    #[serde(default)]
    pub charts: Vec<chart::Chart>,
    /// Says that the operator keeps its CRDs up with crdsmith-operator.
    pub operator: Option<Operator>,
}

/// A migration file, and how far its rollout has come.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {file: move.yaml, phase: expand}")]
pub struct MigrationEntry {
    /// The migration file.
    pub file: PathBuf,
    /// The default is `expand`.
    #[serde(default)]
    pub phase: Phase,
}

/// The value at fault in the config or in one of its entries, and what is wrong with it.
pub type Problem = (FieldPath, String);

pub fn problem_at(key: &str, message: impl Into<String>) -> Option<Problem> {
    Some((FieldPath::root().key(key), message.into()))
}

fn header_problem(text: &Option<String>, file: &Option<PathBuf>) -> Option<Problem> {
    problem_at("headerFile", "give `header` or `headerFile`, not both")
        .filter(|_| text.is_some() && file.is_some())
}

/// A config, and where it lies.
#[derive(Clone, Debug)]
pub struct Project {
    pub config: Config,
    /// `--read`, which overrides that of every source.
    pub read: Option<ReadMode>,
    /// The command changes no file, so Cargo.lock stays as it is.
    pub keeps_lock_file: bool,
    /// The config file, as the user would name it from the current directory.
    pub file: PathBuf,
    layout: Option<Node>,
}

impl Project {
    /// A finding about the config's value at `path`, such as `outputs[1].kinds`.
    pub fn problem(&self, path: FieldPath, message: impl Into<String>) -> Finding {
        self.finding(&rules::CONFIG_INVALID, path, message)
    }

    fn finding(&self, rule: &'static Rule, path: FieldPath, message: impl Into<String>) -> Finding {
        self.locate(Finding::new(rule, message), &path).path(path)
    }

    /// Points a finding at the line of the config that has `path`.
    pub fn locate(&self, finding: Finding, path: &FieldPath) -> Finding {
        finding.file(&self.file).line(self.layout.as_ref().map(|layout| layout.line_of(path)))
    }

    /// What is wrong with the config, but does not keep it from being used.
    pub fn warnings(&self) -> Vec<Finding> {
        let schema = conversion::schema();
        let mut unknown = Vec::new();
        for (index, source) in self.config.sources.iter().enumerate() {
            let at = FieldPath::root().key("sources").index(index).key("conversion");
            for (kind, given) in &source.conversion {
                let given = serde_json::json!(given);
                unknown.extend(conversion::unknown_keys(&given, &schema, &at.key(kind)));
            }
        }
        let warning = |(path, known): (FieldPath, Vec<&str>)| {
            let key = path.last_key().unwrap_or_default();
            let message = format!("unknown key `{key}`: `kubectl apply` refuses a CRD that has it");
            let help = did_you_mean(key, known.iter().copied())
                .unwrap_or_else(|| format!("use one of {}", known.join(", ")));
            self.finding(&rules::CONFIG_KEY_UNKNOWN, path, message).help(help)
        };
        unknown.into_iter().map(warning).collect()
    }

    /// The directory that holds the config. Never empty, so a process can be started in it.
    pub fn root(&self) -> &Path {
        self.file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// A path from the config, as seen from the current directory.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        let joined = self.root().join(relative);
        let tidy: PathBuf = joined.components().filter(|part| *part != Component::CurDir).collect();
        if tidy.as_os_str().is_empty() { joined } else { tidy }
    }

    /// Tells whether `ignore` exempts a file, given its output and its path inside that.
    pub fn ignore_test(&self) -> Result<impl Fn(&Path, &Path) -> bool + use<>> {
        let mut builder = GitignoreBuilder::new(".");
        for (index, pattern) in self.config.ignore.iter().enumerate() {
            let at = FieldPath::root().key("ignore").index(index);
            builder
                .add_line(None, pattern.strip_prefix("./").unwrap_or(pattern))
                .map_err(|error| Failure::from(self.problem(at, error.to_string())))?;
        }
        let patterns = builder.build()?;
        Ok(move |output: &Path, inside: &Path| {
            let matches = |name: &Path| {
                name.is_relative() && patterns.matched_path_or_any_parents(name, false).is_ignore()
            };
            matches(&output.join(inside)) || matches(inside)
        })
    }

    /// The files and directories that the config reads, which no output may replace.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let Config { sources, migrations, header_file, outputs, charts, .. } = &self.config;
        (sources.iter().filter_map(|source| source.files.as_ref()))
            .chain(migrations.iter().map(|migration| &migration.file))
            .chain(header_file)
            .chain(outputs.iter().filter_map(|output| output.header_file.as_ref()))
            .cloned()
            .chain(charts.iter().flat_map(chart::Chart::inputs))
            .map(|path| self.path(path))
            .chain([self.file.clone()])
    }

    /// The outputs that hold plain CRDs, relative to the config: directories and bundles. Those that
    /// are edited in place may hold anything else too, so they count only if there is no other.
    pub fn crd_outputs(&self) -> impl Iterator<Item = &Path> {
        let outputs = || self.config.outputs.iter().filter_map(|it| Some((it, it.crd_path()?)));
        let has_own = outputs().any(|(output, _)| !output.is_wrapped());
        let is_plain = move |(output, path): &(&Output, &Path)| match output.in_place {
            true => !has_own && path.iter().all(|name| name != "templates"),
            false => output.template.is_none(),
        };
        outputs().filter(is_plain).map(|(_, path)| path)
    }
}
