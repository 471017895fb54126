//! Cargo's build of the crate that has the types, and what it leaves behind.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, BuildScript, Message, Target};

use super::plan::Plan;
use super::wrapper::Invocation;
use super::{artifact, stale};
use crate::rules::PACKAGE_BUILD_FAILED;
use crate::syntax::{Crate, Tree};
use crate::workspace::cargo::unavailable;
use crate::workspace::{Notice, Request, crate_name, describe, failure, is_library, openapi};

/// A separate build can turn out stale too, in files that the first one did not read.
const ATTEMPTS: usize = 8;

#[derive(Debug)]
pub struct Build {
    /// The crate that has the types. It has no files where there is an `invocation`.
    pub own: Artifact,
    /// How cargo would have compiled it, where the probe has to be part of it.
    pub invocation: Option<Invocation>,
    /// Everything that was built or found fresh.
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
}

impl Build {
    pub fn run(request: &Request, plan: &mut Plan) -> Result<Self> {
        for _ in 0..ATTEMPTS {
            let start = SystemTime::now();
            let build = Self::once(request, plan)?;
            if stale::vouch(&build, plan, start, request.host)? {
                return Ok(build);
            }
        }
        bail!("cargo keeps a stale build of `{}`; run `cargo clean`", plan.package.name)
    }

    fn once(request: &Request, plan: &Plan) -> Result<Self> {
        let mut command = request.cargo.command(if plan.probes_inside { "rustc" } else { "build" });
        let Target { name, .. } = &plan.target;
        command.arg(if plan.target.is_bin() { format!("--bin={name}") } else { "--lib".into() });
        command.arg("--message-format=json-render-diagnostics").args(&plan.selection);
        // Under link-time optimisation the libraries would hold bitcode and no machine code.
        command.arg("--config=profile.dev.lto=false").args(stale::separating_arguments(plan));
        command.envs(plan.openapi_variable.iter().map(|version| (openapi::VARIABLE, version)));
        if plan.probes_inside {
            Invocation::ask_for(&mut command, request.cargo_config.build.rustc_wrapper.as_deref())?;
        }
        let output = command.stderr(Stdio::inherit()).output().map_err(unavailable("cargo"))?;

        let (mut artifacts, mut scripts, mut invocation) = (Vec::new(), Vec::new(), None);
        for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                Message::TextLine(line) => {
                    invocation = invocation.or(serde_json::from_str(&line).ok())
                }
                _ => {}
            }
        }
        let is_own = |it: &Artifact| {
            it.manifest_path == plan.package.manifest_path && it.target.kind == plan.target.kind
        };
        let position = artifacts.iter().rposition(is_own).filter(|_| output.status.success());
        let position = position.ok_or_else(|| failed(plan))?;
        let own = if plan.probes_inside {
            ensure!(
                invocation.is_some(),
                "cargo did not say how it compiles `{name}`; run `cargo clean`"
            );
            artifacts.remove(position)
        } else {
            artifacts[position].clone()
        };
        Ok(Self { own, invocation, artifacts, scripts })
    }

    /// The builds of a crate that the own crate links. Cargo may also have built it for the host,
    /// or in a version that only a build script uses.
    pub fn linked(&self, name: &str) -> Result<Vec<&Artifact>> {
        let builds =
            self.artifacts.iter().filter(|it| is_library(&it.target) && it.target.name == name);
        let mut unseen: Vec<_> = builds.collect();
        if unseen.len() < 2 {
            return Ok(unseen);
        }
        let users: Vec<_> = match &self.invocation {
            Some(invocation) => {
                invocation.externs().filter_map(|(_, file)| self.artifact_of(file)).collect()
            }
            None => vec![&self.own],
        };
        let mut linked = Vec::new();
        for user in users.into_iter().filter(|it| is_library(&it.target)) {
            let file = artifact::metadata_file(user);
            let metadata =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            // A crate's metadata names itself and each dependency along with the suffix of its file.
            linked.extend(unseen.extract_if(.., |artifact| {
                let stem = artifact::metadata_file(artifact).file_stem().unwrap_or_default();
                let suffix =
                    regex::escape(stem.to_string_lossy().rsplit('-').next().unwrap_or_default());
                regex::bytes::Regex::new(&suffix).is_ok_and(|suffix| suffix.is_match(&metadata))
            }));
        }
        Ok(linked)
    }

    /// The crate whose rlib or rmeta this is.
    pub fn artifact_of(&self, file: &str) -> Option<&Artifact> {
        let rlib = Path::new(file).with_extension("rlib");
        self.artifacts.iter().find(|it| is_library(&it.target) && artifact::rlib(it) == rlib)
    }

    /// Reads the own crate's source. Its path dependencies are read when a name leads there.
    pub fn source_tree(&self, request: &Request, plan: &Plan) -> Result<Tree> {
        let as_crate = |artifact: &Artifact| {
            let manifest = artifact.manifest_path.as_std_path();
            let member = plan.members.iter().find(|it| it.manifest_path == manifest).cloned();
            let package = member.or_else(|| describe(&request.cargo, manifest));
            let renames = package.iter().flat_map(|it| &it.dependencies).filter_map(|it| {
                Some((it.rename.as_ref()?.replace('-', "_"), it.name.replace('-', "_")))
            });
            Crate {
                name: crate_name(&artifact.target),
                root: artifact.target.src_path.clone().into(),
                features: artifact.features.iter().cloned().collect(),
                renames: renames.collect(),
                ..Crate::default()
            }
        };
        let mut others = Vec::new();
        for name in BTreeSet::from_iter(self.local_artifacts().map(|it| &it.target.name)) {
            others.extend(self.linked(name)?);
        }
        others.retain(|it| artifact::is_local(it) && **it != self.own);
        // Cargo reports them as they finish.
        others.sort_by_key(|it| &it.package_id);
        Ok(Tree::new(as_crate(&self.own), others.into_iter().map(as_crate).collect()))
    }

    pub fn local_artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.artifacts.iter().filter(|it| artifact::is_local(it))
    }
}

fn failed(plan: &Plan) -> anyhow::Error {
    let message = match plan.target.is_bin() {
        true => format!("the binary `{}` does not build", plan.target.name),
        false => format!("the library of `{}` does not build", plan.package.name),
    };
    let help = "fix what cargo reports above";
    let notice = Notice::new(&PACKAGE_BUILD_FAILED, message, help);
    failure(notice.at(&plan.package.manifest_path, None).into_finding())
}
