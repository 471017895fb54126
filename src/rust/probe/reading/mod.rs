//! Answers a request from the source, with nothing compiled.

mod roots;
mod settings;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use cargo_metadata::semver::Version;
use cargo_metadata::{Metadata, Package};
use crdsmith_core::finding::Finding;
use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::cargo::{Cargo, nearest_package};
use super::inputs::Inputs;
use super::notice::shown;
use super::request::Request;
use super::rules::SOURCE_NEEDS_BUILD;
use super::{cache, listing, plan};
use crate::report;
use crate::rust::read::{self, Decline, Downloader, Graph, Known, Read, Selection, Target};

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

pub fn answer(request: &Request, start: SystemTime) -> Result<Read<Answer>> {
    let key = cache::key(request);
    let holds = |it: &Packages| it.key == key && it.inputs.are_unchanged();
    let (workspace, mut known) = match cache::load(request, cache::PACKAGES, holds) {
        Some(packages) => (packages.workspace, packages.known),
        None => (plan::members(request)?, Known::new()),
    };
    let package = plan::find_package(request, &workspace)?;
    let target = plan::find_target(request, package)?;
    let default = (!request.source.no_default_features).then(|| "default".to_owned());
    let selection = Selection {
        workspace: &workspace,
        package,
        target: Target::new(&target.name, &target.src_path),
        features: request.source.features.iter().cloned().chain(default).collect(),
        nearest_manifest: nearest_package(&request.cargo.directory).map(|it| it.join("Cargo.toml")),
        cargo_home: request.cargo_config.cargo_home(),
    };
    let read = read::with_graph(&selection, request, |graph| {
        read_with(request, &selection, graph, &mut known)
    });
    let (answer, of_packages, sources) = match read {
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
) -> Read<Result<(Answer, Inputs, Vec<PathBuf>)>> {
    let (settings, mut notices) = match settings::of(request, selection, graph)? {
        Ok(settings) => settings,
        Err(error) => return Ok(Err(error)),
    };
    let (read, mut tree) = read::read(graph, &selection.target, &settings, known, &request.types)?;
    notices.extend(listing::unlisted(request, &mut tree));
    let (types, index) = roots::joined(&request.types, read, &mut tree)?;

    let root = selection.workspace.workspace_root.as_std_path();
    let manifests = graph.local_manifests().map(|it| it.path.as_path());
    let inputs = Inputs::of_workspace(request, root, manifests);
    Ok(Ok((Answer { types, crds: Default::default(), index, notices }, inputs, tree.files)))
}

/// The error of `read: source`.
pub fn refusal(request: &Request, decline: Decline) -> Finding {
    let message = format!("`{}` has to be compiled: {}", request.package, reason(&decline));
    let help = decline.help.map(|help| format!("{help}; or ")).unwrap_or_default();
    let finding = Finding::new(&SOURCE_NEEDS_BUILD, message).help(help + "use `--read auto`");
    match decline.site {
        Some((file, line)) => finding.file(shown(&file)).line(line),
        None => request.at_key(finding, "package"),
    }
}

/// The error of `read: source` for a source that has this key.
pub fn refusal_to_run(key: &str) -> Finding {
    let message = format!("a source with `{key}` runs the project's own code");
    Finding::new(&SOURCE_NEEDS_BUILD, message)
        .help("list `types` in its place; or use `--read auto`")
}

/// Says why `read: auto` compiles.
pub fn announce(request: &Request, decline: &Decline) {
    let site =
        decline.site.as_ref().map(|(file, line)| format!("{}:{line}: ", shown(file).display()));
    let help =
        decline.help.as_ref().map(|help| format!("to avoid that, {help}; ")).unwrap_or_default();
    report::note(format_args!(
        "note: `{}` has to be compiled: {}{}\n  help: {help}`read: build` hides this note",
        request.package,
        site.unwrap_or_default(),
        reason(decline)
    ));
}

fn reason(Decline { item, reason, .. }: &Decline) -> String {
    item.as_ref().map_or_else(|| reason.clone(), |item| format!("for `{item}`, {reason}"))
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
