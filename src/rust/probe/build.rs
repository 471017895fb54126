//! `cargo build` of the package's library, and what it leaves behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::cargo::{Cargo, failure, unavailable};
use super::inputs::{self, Inputs};
use super::notice::Notice;
use super::openapi;
use super::plan::Plan;
use super::rules::PACKAGE_BUILD_FAILED;
use super::workspace::Target;
use crate::rust::source::{Crate, Tree};

#[derive(Debug)]
pub struct Build {
    /// The package's own library.
    pub library: Artifact,
    /// Everything that was built or found fresh, the library too.
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<ScriptRun>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Artifact {
    pub package_id: String,
    pub manifest_path: PathBuf,
    pub target: Target,
    features: BTreeSet<String>,
    pub filenames: Vec<PathBuf>,
    fresh: bool,
}

#[derive(Debug, Deserialize)]
pub struct ScriptRun {
    pub package_id: String,
    /// Each is a directory, perhaps after a kind such as `native=`.
    pub linked_paths: Vec<String>,
    pub out_dir: PathBuf,
}

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Message {
    CompilerArtifact(Artifact),
    BuildScriptExecuted(ScriptRun),
}

impl Build {
    /// `records` is a directory for what each local library was built from.
    pub fn run(cargo: &Cargo, plan: &Plan, records: &Path) -> Result<Self> {
        let build = Self::once(cargo, plan)?;
        // Cargo goes by modification times. It misses a file that was replaced by an older one,
        // and takes another checkout's build in a shared target directory for this one's.
        let stale: Vec<_> = (build.local_libraries())
            .filter(|it| it.fresh && it.record(plan, records).contradicts_earlier())
            .map(Artifact::rlib)
            .collect();
        for rlib in &stale {
            fs::remove_file(rlib)
                .with_context(|| format!("cannot remove the stale {}", rlib.display()))?;
        }
        let build = if stale.is_empty() { build } else { Self::once(cargo, plan)? };
        build.local_libraries().try_for_each(|library| library.record(plan, records).save())?;
        Ok(build)
    }

    fn once(cargo: &Cargo, plan: &Plan) -> Result<Self> {
        let mut command = cargo.command("build");
        command.args(["--lib", "--message-format=json-render-diagnostics"]).args(&plan.selection);
        // Under link-time optimisation the libraries would hold bitcode and no machine code.
        command.arg("--config=profile.dev.lto=false");
        command.envs(plan.openapi_variable.iter().map(|version| (openapi::VARIABLE, version)));
        let output = command.stderr(Stdio::inherit()).output().map_err(unavailable("cargo"))?;

        let (mut artifacts, mut scripts) = (Vec::new(), Vec::new());
        for line in output.stdout.split(|byte| *byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Message::CompilerArtifact(artifact)) => artifacts.push(artifact),
                Ok(Message::BuildScriptExecuted(script)) => scripts.push(script),
                Err(_) => {}
            }
        }
        let is_wanted = |artifact: &&Artifact| {
            artifact.manifest_path == plan.package.manifest_path && artifact.target.is_library()
        };
        match artifacts.iter().rfind(is_wanted).filter(|_| output.status.success()).cloned() {
            Some(library) => Ok(Self { library, artifacts, scripts }),
            None => Err(failed(plan)),
        }
    }

    /// The builds of a crate that the library links. Cargo may also have built it for the host,
    /// or in a version that only a build script uses.
    pub fn linked(&self, name: &str) -> Result<Vec<&Artifact>> {
        let file = self.library.metadata_file();
        let metadata =
            fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
        // A crate's metadata names each dependency along with the suffix of its file.
        let is_named = |artifact: &&Artifact| {
            let rlib = artifact.rlib();
            let stem = rlib.file_stem().unwrap_or_default().to_string_lossy();
            let suffix = regex::escape(stem.rsplit('-').next().unwrap_or_default());
            regex::bytes::Regex::new(&suffix).is_ok_and(|suffix| suffix.is_match(&metadata))
        };
        let builds =
            self.artifacts.iter().filter(|it| it.target.is_library() && it.target.name == name);
        Ok(builds.filter(is_named).collect())
    }

    /// Reads the library's source. Its path dependencies are read when a name leads there.
    pub fn source_tree(&self, plan: &Plan) -> Tree {
        let describe = |artifact: &Artifact| {
            let member = plan.members.iter().find(|it| it.manifest_path == artifact.manifest_path);
            let renames = member.iter().flat_map(|member| &member.dependencies).filter_map(|it| {
                Some((it.rename.as_ref()?.replace('-', "_"), it.name.replace('-', "_")))
            });
            Crate {
                name: artifact.target.crate_name(),
                root: artifact.target.src_path.clone(),
                features: artifact.features.clone(),
                renames: renames.collect(),
            }
        };
        let others = self.local_libraries().filter(|it| it.package_id != self.library.package_id);
        Tree::new(describe(&self.library), others.map(describe).collect())
    }

    fn local_libraries(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(|artifact| artifact.is_local() && artifact.target.is_library())
    }
}

fn failed(plan: &Plan) -> anyhow::Error {
    let message = format!("the library of `{}` does not build", plan.package.name);
    let help = match &plan.old_schemars {
        Some(version) => format!(
            "mend what cargo reports above; if it is about JsonSchema, replace schemars {version} with `schemars = \"1\"`"
        ),
        None => "mend what cargo reports above".into(),
    };
    let notice = Notice::new(&PACKAGE_BUILD_FAILED, message, help);
    failure(notice.at(&plan.package.manifest_path, None).into_finding())
}

impl Artifact {
    /// Whether its source is a path, and so can change under the same version.
    pub fn is_local(&self) -> bool {
        self.package_id.starts_with("path+")
    }

    pub fn is_before_1_0(&self) -> bool {
        self.package_id.rsplit(['@', '#']).next().is_some_and(|version| version.starts_with("0."))
    }

    /// The one with a hash in its name. The copy that cargo reports for the package itself is
    /// shared by all its builds.
    pub fn rlib(&self) -> PathBuf {
        self.metadata_file().with_extension("rlib")
    }

    pub fn metadata_file(&self) -> PathBuf {
        let with = |extension| {
            self.filenames.iter().find(|file| file.extension().is_some_and(|it| it == extension))
        };
        with("rmeta").or(with("rlib")).or(self.filenames.first()).cloned().unwrap_or_default()
    }

    fn record(&self, plan: &Plan, records: &Path) -> Record {
        let mut sources = Inputs::default();
        sources.add_compiled(self, &plan.workspace_root);
        Record {
            file: records.join(format!("{:016x}.built", inputs::digest(self.rlib()))),
            rlib: format!("{:016x}", inputs::identity(&self.rlib())),
            sources: format!("{:016x}", sources.content_digest()),
        }
    }
}

/// Which sources one particular rlib was seen with.
struct Record {
    file: PathBuf,
    rlib: String,
    sources: String,
}

impl Record {
    fn contradicts_earlier(&self) -> bool {
        let earlier = fs::read_to_string(&self.file).unwrap_or_default();
        earlier
            .split_once(' ')
            .is_some_and(|(rlib, sources)| rlib == self.rlib && sources != self.sources)
    }

    fn save(&self) -> Result<()> {
        crate::write::replace(&self.file, format!("{} {}", self.rlib, self.sources).as_bytes())
    }
}
