//! Asking cargo, where what is on disk is not enough.
//!
//! Its failures are not shown: the source may not need what it could not get.

use std::collections::BTreeSet;

use cargo_metadata::Metadata;

use super::{Graph, Locked, Selection};
use crate::evaluate::decline::EvalResult;
use crate::workspace::{Linked, Request, describe, quiet_metadata};

/// Runs `attempt` on what is on disk, and again whenever cargo has given something that it lacked.
/// `linked` is what cargo says about features, if it has been asked.
pub fn with_graph<T>(
    request: &Request,
    selection: &Selection,
    linked: &mut Option<Vec<Linked>>,
    mut attempt: impl FnMut(&mut Graph) -> EvalResult<T>,
) -> EvalResult<T> {
    let root = selection.workspace.workspace_root.as_std_path();
    let (mut resolved, mut tried) = (None, BTreeSet::new());
    loop {
        let (has_asked_cargo, described) = (resolved.is_some(), resolved.as_ref());
        let mut graph = Graph { has_asked_cargo, linked: linked.clone(), ..Graph::default() };
        let loaded = graph.load(selection, described.unwrap_or(selection.workspace));
        let outcome = loaded.and_then(|()| attempt(&mut graph));
        let Err(decline) = &outcome else { return outcome };
        let lacking = graph.manifests.iter().filter(|(_, manifest)| manifest.is_none());
        let lacking: Vec<_> = lacking.map(|(id, _)| &graph.packages[*id]).collect();
        if resolved.is_none() && (decline.is_stale_lock || !lacking.is_empty()) {
            let on_disk = || with_path_dependencies(selection.workspace, &graph.packages, request);
            let everything = request.lock_file.resolving(root, || resolve(request));
            resolved = Some(everything.unwrap_or_else(on_disk));
            continue;
        }
        let before = tried.len();
        for package in lacking.into_iter().filter(|package| package.is_from_crates_io()) {
            if tried.insert((package.name.clone(), package.version.clone())) {
                download(request, package);
            }
        }
        if tried.len() > before {
            continue;
        } else if graph.has_undecided_features && linked.is_none() {
            *linked = request.lock_file.resolving(root, || features(request, selection));
            if linked.is_some() {
                continue;
            }
        }
        return outcome;
    }
}

/// Updates the lock file as a build would, and downloads every dependency.
fn resolve(request: &Request) -> Option<Metadata> {
    let host = request.cargo_config.host_triple().ok()?;
    quiet_metadata(&request.cargo, &["--all-features", "--filter-platform", host])
}

fn download(request: &Request, Locked { name, version, .. }: &Locked) {
    // Within the workspace, cargo would resolve all of it first.
    let mut command = request.cargo.command("info");
    command.arg("--registry=crates-io").arg("--").arg(format!("{name}@{version}"));
    let _ = command.current_dir(std::env::temp_dir()).output();
}

fn features(request: &Request, selection: &Selection) -> Option<Vec<Linked>> {
    let mut command = Linked::command(&request.cargo, &request.selection(selection.package));
    command.args(request.target().ok()?.map(|target| format!("--target={target}")));
    let output = command.output().ok().filter(|it| it.status.success())?;
    Some(Linked::parse(&String::from_utf8_lossy(&output.stdout)))
}

/// The members, and the locked packages outside the workspace that they lead to by a path.
fn with_path_dependencies(members: &Metadata, lock: &[Locked], request: &Request) -> Metadata {
    let mut all = members.clone();
    let mut pending = Vec::from_iter(all.packages.iter().flat_map(|it| it.dependencies.clone()));
    while let Some(wanted) = pending.pop() {
        let is_new = lock.iter().any(|it| it.is_local() && it.name == wanted.name)
            && all.packages.iter().all(|it| it.name != wanted.name);
        let directory = wanted.path.filter(|_| is_new);
        if let Some(package) =
            directory.and_then(|it| describe(&request.cargo, it.join("Cargo.toml").as_std_path()))
        {
            pending.extend(package.dependencies.clone());
            all.packages.push(package);
        }
    }
    all
}
