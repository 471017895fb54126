//! Finds the cluster's CRDs that migrations are for.

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::migration::{Listed, Migration, Phase};
use crdsmith_core::wording::did_you_mean;

use super::install::Installed;
use crate::cluster::api::client::Client;
use crate::cluster::api::collection::Collection;
use crate::cluster::api::discovery;
use crate::report;

/// The name of each CRD, with its migrations in order.
pub fn crd_names(client: &Client, migrations: &[Listed]) -> Result<Vec<(String, Vec<Listed>)>> {
    let is_any_under_way = migrations.iter().any(|listed| listed.phase != Phase::Done);
    let mut found: Vec<(String, Vec<Listed>)> = Vec::new();
    for listed in migrations {
        let (migration, mut names) = (&listed.migration, Vec::new());
        for kind in &migration.target.kinds {
            match names_of(client, migration, kind) {
                // A kind that this cluster lacks is no obstacle to migrating the others.
                Err(error) if listed.phase == Phase::Done && is_any_under_way => {
                    report::note(error)
                }
                own => names.extend(own?),
            }
        }
        if names.is_empty() {
            let (file, target) = (migration.file.display(), &migration.target);
            report::note(format_args!(
                "{file}: passing over {target}, which is no custom resource"
            ));
        }
        for name in names {
            match found.iter_mut().find(|(known, _)| *known == name) {
                Some((_, own)) => own.push(listed.clone()),
                None => found.push((name, vec![listed.clone()])),
            }
        }
    }
    ensure!(
        !found.is_empty(),
        "no migration is for a custom resource; change other kinds with `crdsmith migrate files`, \
         and apply their manifests"
    );
    Ok(found)
}

/// Nothing for a built-in kind.
fn names_of(client: &Client, migration: &Migration, kind: &str) -> Result<Vec<String>> {
    let Some(group) = &migration.target.group else { return names_in_any_group(client, kind) };
    if !group.contains('.') {
        return Ok(Vec::new());
    }
    let resources = discovery::resources(client, group)?;
    if let Some(resource) = resources.iter().find(|resource| resource.kind == kind) {
        let name = format!("{}.{group}", resource.name);
        let is_crd = Installed::request(client, &name)?.status != 404;
        return Ok(Vec::from_iter(is_crd.then_some(name)));
    }
    let hint = did_you_mean(kind, resources.iter().map(|resource| resource.kind.as_str()));
    bail!(
        "{} serves no {kind} in {group}, which {} is for; {}",
        client.name(),
        migration.file.display(),
        hint.as_deref().unwrap_or("check the target and the context")
    )
}

fn names_in_any_group(client: &Client, kind: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let listed = client.for_each_page(&Collection::of_crds(""), |page, _| {
        let own = page.iter().filter(|crd| crd["spec"]["names"]["kind"] == kind);
        names.extend(own.filter_map(|crd| Some(crd["metadata"]["name"].as_str()?.to_owned())));
        Ok(())
    });
    listed.with_context(|| {
        format!("cannot look for {kind}; give the migration's target a `group`")
    })?;
    ensure!(
        names.len() < 2,
        "{} are all of kind {kind}; give the migration's target a `group`",
        names.join(", ")
    );
    Ok(names)
}
