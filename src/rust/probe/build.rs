//! `cargo build` of the package's library, and what it leaves behind.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use cargo_metadata::{Artifact, BuildScript, Message};

use super::cargo::{Cargo, failure, unavailable};
use super::notice::Notice;
use super::plan::Plan;
use super::rules::PACKAGE_BUILD_FAILED;
use super::stale::Record;
use super::workspace::{crate_name, is_library};
use super::{artifact, openapi};
use crate::rust::source::{Crate, Tree};

/// A separate build can turn out stale too, in files that the first one did not read.
const ATTEMPTS: usize = 8;

#[derive(Debug)]
pub struct Build {
    /// The package's own library.
    pub library: Artifact,
    /// Everything that was built or found fresh, the library too.
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
}

impl Build {
    pub fn run(cargo: &Cargo, plan: &Plan) -> Result<Self> {
        let mut arguments = Vec::new();
        for _ in 0..ATTEMPTS {
            let build = Self::once(cargo, plan, &arguments)?;
            let known = arguments.len();
            for library in build.local_libraries() {
                let record = Record::of(library, plan);
                if library.fresh && record.contradicts_earlier() {
                    arguments.push(record.separate_build(library));
                } else {
                    record.save()?;
                }
            }
            if arguments.len() == known {
                return Ok(build);
            }
        }
        bail!("cargo keeps a stale build of `{}`; run `cargo clean`", plan.package.name)
    }

    fn once(cargo: &Cargo, plan: &Plan, arguments: &[String]) -> Result<Self> {
        let mut command = cargo.command("build");
        command.args(["--lib", "--message-format=json-render-diagnostics"]).args(&plan.selection);
        // Under link-time optimisation the libraries would hold bitcode and no machine code.
        command.arg("--config=profile.dev.lto=false").args(arguments);
        command.envs(plan.openapi_variable.iter().map(|version| (openapi::VARIABLE, version)));
        let output = command.stderr(Stdio::inherit()).output().map_err(unavailable("cargo"))?;

        let (mut artifacts, mut scripts) = (Vec::new(), Vec::new());
        for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                _ => {}
            }
        }
        let is_wanted = |artifact: &&Artifact| {
            artifact.manifest_path == plan.package.manifest_path && is_library(&artifact.target)
        };
        match artifacts.iter().rfind(is_wanted).filter(|_| output.status.success()).cloned() {
            Some(library) => Ok(Self { library, artifacts, scripts }),
            None => Err(failed(plan)),
        }
    }

    /// The builds of a crate that the library links. Cargo may also have built it for the host,
    /// or in a version that only a build script uses.
    pub fn linked(&self, name: &str) -> Result<Vec<&Artifact>> {
        let file = artifact::metadata_file(&self.library);
        let metadata = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        // A crate's metadata names each dependency along with the suffix of its file.
        let is_named = |artifact: &&Artifact| {
            let stem = artifact::metadata_file(artifact).file_stem().unwrap_or_default();
            let suffix =
                regex::escape(stem.to_string_lossy().rsplit('-').next().unwrap_or_default());
            regex::bytes::Regex::new(&suffix).is_ok_and(|suffix| suffix.is_match(&metadata))
        };
        let builds =
            self.artifacts.iter().filter(|it| is_library(&it.target) && it.target.name == name);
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
                name: crate_name(&artifact.target),
                root: artifact.target.src_path.clone().into(),
                features: artifact.features.iter().cloned().collect(),
                renames: renames.collect(),
            }
        };
        let others = self.local_libraries().filter(|it| **it != self.library);
        Tree::new(describe(&self.library), others.map(describe).collect())
    }

    fn local_libraries(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(|it| artifact::is_local(it) && is_library(&it.target))
    }
}

fn failed(plan: &Plan) -> anyhow::Error {
    let message = format!("the library of `{}` does not build", plan.package.name);
    let help = match &plan.old_schemars {
        Some(version) => format!(
            "fix what cargo reports above; if it is about JsonSchema, replace schemars {version} with `schemars = \"1\"`"
        ),
        None => "fix what cargo reports above".into(),
    };
    let notice = Notice::new(&PACKAGE_BUILD_FAILED, message, help);
    failure(notice.at(&plan.package.manifest_path, None).into_finding())
}
