//! Builds that cargo takes for fresh, although they may come from other sources.
//!
//! Cargo goes by modification times. It misses a file that was replaced by an older one, and takes
//! another checkout's build in a shared target directory for this one's. So a local crate, or a run
//! of its build script, counts only if crdsmith saw it being made from the content that is on disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use cargo_metadata::{Artifact, BuildScript, PackageId};

use super::artifact;
use super::build::Build;
use super::inputs::script_output;
use super::plan::Plan;
use crate::workspace::inputs::{Inputs, digest, identity, modified};
use crate::workspace::{Host, cache, is_library};

/// One file that cargo made for a local package, and what it should have been made from.
struct Product<'a> {
    package: &'a PackageId,
    file: PathBuf,
    sources: Inputs,
    is_new: bool,
}

impl<'a> Product<'a> {
    fn compiled(artifact: &'a Artifact, plan: &Plan) -> Self {
        let mut sources = Inputs::default();
        sources.add_compiled(artifact, &plan.workspace_root);
        let file = match is_library(&artifact.target) {
            true => artifact::rlib(artifact),
            false => artifact::metadata_file(artifact).to_owned(),
        };
        Self { package: &artifact.package_id, file, sources, is_new: !artifact.fresh }
    }

    fn run(run: &'a BuildScript, build: &Build, plan: &Plan, start: SystemTime) -> Option<Self> {
        let is_it = |it: &&Artifact| it.package_id == run.package_id && it.target.is_custom_build();
        let script = build.local_artifacts().find(is_it)?;
        let mut sources = Inputs::default();
        for watched in sources.add_script(run, script.manifest_path.as_std_path().parent()) {
            files_in(&watched, &plan.target_directory).for_each(|file| sources.add_file(file));
        }
        let file = script_output(run)?;
        let is_new = !script.fresh || modified(&file).is_some_and(|time| time >= start);
        Some(Self { package: &run.package_id, file, sources, is_new })
    }
}

/// Records what the build, which began at `start`, has made. Each package that has something
/// doubtful gets a build of its own in the plan. `true` if there is none.
pub fn vouch(build: &Build, plan: &mut Plan, start: SystemTime, host: &dyn Host) -> Result<bool> {
    let compiled = build.local_artifacts().map(|it| Product::compiled(it, plan));
    let runs = build.scripts.iter().filter_map(|it| Product::run(it, build, plan, start));
    let mut doubtful = Vec::new();
    for Product { package, file, sources, is_new } in compiled.chain(runs) {
        let name = format!("{:016x}.built", digest(&file));
        let record = cache::directory(&plan.target_directory).join(name);
        let seen = format!("{} {}", identity(&file), sources.digest_of_files());
        // Cargo will see an edit that was made meanwhile, but not an older file that was moved in.
        let edited = sources.edited_since(start, &plan.target_directory);
        let is_swapped = edited.into_iter().any(|it| modified(it).is_some_and(|time| time < start));
        if is_new && !is_swapped {
            host.write(&record, seen.as_bytes())?;
        } else if !is_new && fs::read_to_string(&record).ok().as_ref() != Some(&seen) {
            // The first is named after the checkout alone, so that later edits find it again.
            let is_again = plan.separate_builds.contains_key(&package.repr);
            let number = digest((&plan.workspace_root, is_again.then_some(seen)));
            doubtful.push((package.repr.clone(), number));
        }
    }
    let is_sound = doubtful.is_empty();
    plan.separate_builds.extend(doubtful);
    Ok(is_sound)
}

/// Cargo keeps a build for each profile, and this setting has no effect on what the code does.
pub fn separating_arguments(plan: &Plan) -> impl Iterator<Item = String> {
    plan.separate_builds.iter().map(|(package, number)| {
        let (package, units) = (serde_json::json!(package), 1000 + number % 1_000_000);
        format!("--config=profile.dev.package.{package}.codegen-units={units}")
    })
}

/// As cargo lists a package: without ignored files and other packages.
fn files_in(directory: &Path, target_directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let target_directory = target_directory.to_owned();
    let mut walk = ignore::WalkBuilder::new(directory);
    walk.filter_entry(move |it| {
        it.path() != target_directory && !it.path().join("Cargo.toml").exists()
    });
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|it| it.is_file())
}
