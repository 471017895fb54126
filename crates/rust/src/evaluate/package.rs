//! Answers a request from the source, with nothing compiled.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use cargo_metadata::semver::Version;
use cargo_metadata::{Metadata, Package};
use serde::{Deserialize, Serialize};

use super::{
    Downloader, EvalResult, Graph, Known, Selection, Target, raw_types, read, settings, with_graph,
};
use crate::workspace::inputs::Inputs;
use crate::workspace::{
    Answer, Cargo, Request, cache, find_package, find_target, listing, members_for, nearest_package,
};

#[derive(Serialize, Deserialize)]
struct Entry {
    key: u64,
    inputs: Inputs,
    answer: Answer,
}

/// What follows from manifests and the lock file alone, so that an edit reuses it.
#[derive(Serialize, Deserialize)]
struct Packages {
    key: u64,
    inputs: Inputs,
    workspace: Metadata,
    known: Known,
}

/// The last answer that was read, if no input has changed since.
pub fn cached(request: &Request) -> Option<Answer> {
    let holds = |entry: &Entry| entry.key == cache::key(request) && entry.inputs.are_unchanged();
    cache::load(request, cache::READ, holds).map(|entry| entry.answer)
}

pub fn answer(request: &Request, start: SystemTime) -> Result<EvalResult<Answer>> {
    let key = cache::key(request);
    let holds = |it: &Packages| it.key == key && it.inputs.are_unchanged();
    let (workspace, mut known) = match cache::load(request, cache::PACKAGES, holds) {
        Some(packages) => (packages.workspace, packages.known),
        None => (members_for(request)?, Known::new()),
    };
    let package = find_package(request, &workspace)?;
    let target = find_target(request, package)?;
    let default = (!request.build.no_default_features).then(|| "default".to_owned());
    let selection = Selection {
        workspace: &workspace,
        package,
        target: Target::new(&target.name, &target.src_path),
        features: request.build.features.iter().cloned().chain(default).collect(),
        nearest_manifest: nearest_package(&request.cargo.directory).map(|it| it.join("Cargo.toml")),
        cargo_home: request.cargo_config.cargo_home(),
    };
    let outcome =
        with_graph(&selection, request, |graph| read_with(request, &selection, graph, &mut known));
    let (answer, of_packages, sources) = match outcome {
        Ok(read) => read?,
        Err(decline) => return Ok(Err(decline)),
    };
    let mut entry = Entry { key, inputs: of_packages.clone(), answer };
    sources.into_iter().for_each(|file| entry.inputs.add_file(file));
    let target_directory = PathBuf::from(&workspace.target_directory);
    if !entry.inputs.edited_since(start, &target_directory) {
        let packages = Packages { key, inputs: of_packages, workspace, known };
        cache::save(request, &target_directory, cache::PACKAGES, &packages);
        cache::save(request, &target_directory, cache::READ, &entry);
    }
    Ok(Ok(entry.answer))
}

/// The answer, with the inputs of its packages and its source files.
fn read_with(
    request: &Request,
    selection: &Selection,
    graph: &mut Graph,
    known: &mut Known,
) -> EvalResult<Result<(Answer, Inputs, Vec<PathBuf>)>> {
    let (settings, mut notices) = match settings::of(request, selection, graph)? {
        Ok(settings) => settings,
        Err(error) => return Ok(Err(error)),
    };
    let (roots, mut tree) = read(graph, &selection.target, &settings, known, &request.types)?;
    notices.extend(listing::unlisted(request, &mut tree));
    let (types, index) = raw_types::joined(&request.types, roots, &mut tree)?;

    let root = selection.workspace.workspace_root.as_std_path();
    let manifests = graph.local_manifests().map(|it| it.path.as_path());
    let inputs = Inputs::of_workspace(request, root, manifests);
    Ok(Ok((Answer { types, index, notices, ..Answer::default() }, inputs, tree.files)))
}

fn quiet_metadata(cargo: &Cargo, arguments: &[impl AsRef<OsStr>]) -> Option<Metadata> {
    let output = cargo.command("metadata").arg("--format-version=1").args(arguments).output();
    serde_json::from_slice(&output.ok()?.stdout).ok()
}

/// Cargo's failures are not shown: the source may not need what it could not get.
impl Downloader for Request<'_> {
    fn resolve(&self) -> Option<Metadata> {
        let host = self.cargo_config.host_triple().ok()?;
        quiet_metadata(&self.cargo, &["--all-features", "--filter-platform", host])
    }

    fn describe(&self, directory: &Path) -> Option<Package> {
        let manifest = directory.join("Cargo.toml");
        let arguments = ["--no-deps".as_ref(), "--manifest-path".as_ref(), manifest.as_os_str()];
        let metadata = quiet_metadata(&self.cargo, &arguments)?;
        metadata.packages.into_iter().find(|it| it.manifest_path == manifest)
    }

    fn download(&self, name: &str, version: &Version) {
        // Within the workspace, cargo would resolve all of it first.
        let mut command = self.cargo.command("info");
        command.arg("--registry=crates-io").arg("--").arg(format!("{name}@{version}"));
        let _ = command.current_dir(std::env::temp_dir()).output();
    }
}
