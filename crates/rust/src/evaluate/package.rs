//! Answers a request from the source, with nothing compiled.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use cargo_metadata::{Metadata, Package};
use serde::{Deserialize, Serialize};

use super::settings::Configuration;
use super::{
    EvalResult, Explain, Graph, Known, Selection, Target, decline, raw_types, read, settings,
    with_graph,
};
use crate::workspace::inputs::Inputs;
use crate::workspace::{
    Answer, Linked, Request, cache, dependencies_on, find_package, find_target, listing,
    members_for, nearest_package,
};

#[derive(Serialize, Deserialize)]
struct Entry {
    key: u64,
    #[serde(deserialize_with = "unchanged")]
    inputs: Inputs,
    answer: Answer,
}

/// Ends the parsing of an outdated entry before its answer, which takes megabytes.
fn unchanged<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Inputs, D::Error> {
    let inputs = Some(Inputs::deserialize(deserializer)?).filter(Inputs::are_unchanged);
    inputs.ok_or_else(|| serde::de::Error::custom("an input has changed"))
}

/// What follows from manifests and the lock file alone, so that an edit reuses it.
#[derive(Serialize, Deserialize)]
struct Packages {
    key: u64,
    inputs: Inputs,
    workspace: Metadata,
    known: Known,
    linked: Option<Vec<Linked>>,
}

/// The last answer that was read, if no input has changed since.
pub fn cached(request: &Request) -> Option<Answer> {
    let holds = |entry: &Entry| entry.key == cache::key(request);
    cache::load(request, cache::READ, holds).map(|entry| entry.answer)
}

pub fn answer(request: &Request, start: SystemTime) -> Result<EvalResult<Answer>> {
    let key = cache::key(request);
    let holds = |it: &Packages| it.key == key && it.inputs.are_unchanged();
    let (workspace, mut known, mut linked) = match cache::load(request, cache::PACKAGES, holds) {
        Some(packages) => (packages.workspace, packages.known, packages.linked),
        None => (members_for(request)?, Known::new(), None),
    };
    let package = find_package(request, &workspace)?;
    let target = find_target(request, package)?;
    let configuration = match has_new_schemars(package).and_then(|()| Configuration::of(request)) {
        Ok(configuration) => configuration,
        Err(decline) => return Ok(Err(decline)),
    };
    let default = (!request.build.no_default_features).then(|| "default".to_owned());
    let selection = Selection {
        workspace: &workspace,
        package,
        target: Target::new(&target.name, &target.src_path),
        features: request.build.features.iter().cloned().chain(default).collect(),
        nearest_manifest: nearest_package(&request.cargo.directory).map(|it| it.join("Cargo.toml")),
        cargo_home: request.cargo_config.cargo_home().filter(|_| !configuration.is_vendored),
        is_unification_configured: configuration.sets_unification,
    };
    let outcome = with_graph(request, &selection, &mut linked, |graph| {
        read_with(request, &configuration, &selection, graph, &mut known)
    });
    let (answer, of_packages, inputs) = match outcome {
        Ok(read) => read?,
        Err(decline) => return Ok(Err(decline)),
    };
    // A vendored k8s-openapi can be edited.
    if configuration.is_vendored {
        known.clear();
    }
    let entry = Entry { key, inputs, answer };
    let target_directory = PathBuf::from(&workspace.target_directory);
    // Cargo read the manifests, so their digests had to be taken afterwards.
    if of_packages.edited_since(start, &target_directory).is_empty() {
        let packages = Packages { key, inputs: of_packages, workspace, known, linked };
        cache::save(request, &target_directory, cache::PACKAGES, &packages);
        cache::save(request, &target_directory, cache::READ, &entry);
    }
    Ok(Ok(entry.answer))
}

/// The manifest tells, before anything is resolved or downloaded.
fn has_new_schemars(package: &Package) -> EvalResult<()> {
    let requirements = dependencies_on(package, "schemars").map(|it| it.req.to_string());
    let old: Option<Vec<_>> = requirements
        .map(|it| Some(it.trim_start_matches(['^', '~', '=']).strip_prefix("0.")?.to_owned()))
        .collect();
    let Some([release, ..]) = old.as_deref() else { return Ok(()) };
    decline(format!("it uses schemars 0.{release}, and only schemars 1 is read from source"))
        .help("use schemars 1, and with kube's derive kube 2 or later")
}

/// The answer, with the inputs of its packages, and with all its inputs.
fn read_with(
    request: &Request,
    configuration: &Configuration,
    selection: &Selection,
    graph: &mut Graph,
    known: &mut Known,
) -> EvalResult<Result<(Answer, Inputs, Inputs)>> {
    let (settings, mut notices) = match settings::of(request, configuration, selection, graph)? {
        Ok(settings) => settings,
        Err(error) => return Ok(Err(error)),
    };
    let (roots, mut tree) = read(graph, &selection.target, &settings, known, &request.types)?;
    notices.extend(listing::unlisted(request, &mut tree));
    let (types, index) = raw_types::joined(&request.types, roots, &mut tree)?;

    let root = selection.workspace.workspace_root.as_std_path();
    let manifests = graph.local_manifests().map(|it| it.path.as_path());
    let mut of_packages = Inputs::of_workspace(request, root, manifests);
    of_packages.add_read(root.join("Cargo.lock"), graph.lock_digest);
    let mut inputs = of_packages.clone();
    let downloads = request.cargo_config.cargo_home().map(|home| home.join("registry"));
    let is_downloaded = |file: &Path| downloads.as_ref().is_some_and(|it| file.starts_with(it));
    for (file, digest) in tree.digests.into_iter().filter(|(file, _)| !is_downloaded(file)) {
        inputs.add_read(file, digest);
    }
    Ok(Ok((Answer { types, index, notices, ..Answer::default() }, of_packages, inputs)))
}
