//! The files and variables that a build has read.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript};

use super::artifact::dep_info;
use super::build::Build;
use super::plan::Plan;
use crate::workspace::Request;
use crate::workspace::inputs::Inputs;

impl Inputs {
    /// What a `Plan` is made from.
    pub(super) fn of_plan(request: &Request, plan: &Plan, build: Option<&Build>) -> Self {
        let local = build.into_iter().flat_map(Build::local_artifacts).map(|it| &it.manifest_path);
        let manifests = local.chain(plan.members.iter().map(|member| &member.manifest_path));
        Self::of_workspace(request, &plan.workspace_root, manifests.map(|it| it.as_std_path()))
    }

    /// What the compiler and the build scripts read.
    /// `own_dep_info` is of a crate that was compiled with the probe, and not by cargo.
    pub(super) fn of_sources(plan: &Plan, build: &Build, own_dep_info: Option<&str>) -> Self {
        let mut inputs = Self::default();
        own_dep_info.into_iter().for_each(|text| inputs.add_dep_info(text, &plan.workspace_root));
        let local = || build.local_artifacts();
        local().for_each(|artifact| inputs.add_compiled(artifact, &plan.workspace_root));
        for script in &build.scripts {
            let owner = local().find(|artifact| artifact.package_id == script.package_id);
            inputs.add_script(
                script,
                owner.and_then(|owner| owner.manifest_path.as_std_path().parent()),
            );
        }
        inputs
    }

    /// Adds what rustc read for the crate. Where that is not known, its Rust files stand in.
    pub(super) fn add_compiled(&mut self, artifact: &Artifact, workspace_root: &Path) {
        if let Some(text) = dep_info(artifact) {
            return self.add_dep_info(&text, workspace_root);
        }
        self.incomplete = true;
        let directory =
            artifact.target.src_path.parent().filter(|_| !artifact.target.is_custom_build());
        let files = directory.into_iter().flat_map(ignore::Walk::new).flatten();
        (files.map(ignore::DirEntry::into_path))
            .filter(|file| file.extension().is_some_and(|it| it == "rs"))
            .for_each(|file| self.add_file(file));
    }

    fn add_dep_info(&mut self, text: &str, workspace_root: &Path) {
        self.incomplete |= text.is_empty();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                self.add_variable(variable.split('=').next().unwrap_or(variable));
            } else if let Some(file) = line.strip_suffix(':').filter(|_| !line.starts_with('#')) {
                self.add_file(workspace_root.join(file.replace("\\ ", " ")));
            }
        }
    }

    /// `package` is the directory of a local package. Others' files do not change. Gives the
    /// directories in which the script may read any file, and which only cargo watches.
    pub(super) fn add_script(
        &mut self,
        script: &BuildScript,
        package: Option<&Path>,
    ) -> Vec<PathBuf> {
        let Some(output) = script_output(script).and_then(|file| fs::read(file).ok()) else {
            self.incomplete = true;
            return Vec::new();
        };
        let (mut watched, mut names_its_inputs) = (Vec::new(), false);
        for line in String::from_utf8_lossy(&output).lines() {
            let instruction = line.strip_prefix("cargo::").or(line.strip_prefix("cargo:"));
            match (instruction.and_then(|it| it.trim().split_once('=')), package) {
                (Some(("rerun-if-env-changed", name)), _) => self.add_variable(name),
                (Some(("rerun-if-changed", path)), Some(package)) => match package.join(path) {
                    file if file.is_file() => self.add_file(file),
                    directory => watched.push(directory),
                },
                _ => continue,
            }
            names_its_inputs = true;
        }
        watched.extend(package.filter(|_| !names_its_inputs).map(Path::to_owned));
        self.incomplete |= !watched.is_empty();
        watched
    }
}

/// The file with what a script printed, which cargo does not report.
pub fn script_output(script: &BuildScript) -> Option<PathBuf> {
    let places = ["output", "run/stdout"].map(|name| script.out_dir.with_file_name(name));
    places.into_iter().map(PathBuf::from).find(|file| file.is_file())
}
