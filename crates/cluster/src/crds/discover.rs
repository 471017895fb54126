//! Finds the cluster's CRDs that migrations are for.

use crdsmith_core::migration::{Listed, Migration, Phase};
use crdsmith_core::wording::did_you_mean;

use crate::access::Installed;
use crate::api::{Client, Collection, discovery};
use crate::{Error, Progress, Result};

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
                    client.report(Progress::Note(error.to_string()))
                }
                own => names.extend(own?),
            }
        }
        if names.is_empty() {
            let (file, target) = (migration.file.display(), &migration.target);
            let note = format!("{file}: passing over {target}, which is no custom resource");
            client.report(Progress::Note(note));
        }
        for name in names {
            match found.iter_mut().find(|(known, _)| *known == name) {
                Some((_, own)) => own.push(listed.clone()),
                None => found.push((name, vec![listed.clone()])),
            }
        }
    }
    if found.is_empty() {
        let message = "no migration is for a custom resource; change other kinds with `crdsmith \
                       migrate files`, and apply their manifests";
        return Err(Error::Invalid(message.into()));
    }
    Ok(found)
}

/// Nothing for a built-in kind.
fn names_of(client: &Client, migration: &Migration, kind: &str) -> Result<Vec<String>> {
    let Some(group) = &migration.target.group else { return names_in_any_group(client, kind) };
    if !group.contains('.') {
        return Ok(Vec::new());
    }
    let resources = discovery::resources(client, group)?;
    if let Some(resource) = resources.iter().find(|resource| resource["kind"] == kind) {
        let name = format!("{}.{group}", resource["name"].as_str().unwrap_or_default());
        let is_crd = Installed::request(client, &name)?.status != 404;
        return Ok(Vec::from_iter(is_crd.then_some(name)));
    }
    let hint =
        did_you_mean(kind, resources.iter().filter_map(|resource| resource["kind"].as_str()));
    Err(Error::Invalid(format!(
        "{} serves no {kind} in {group}, which {} is for; {}",
        client.name(),
        migration.file.display(),
        hint.as_deref().unwrap_or("check the target and the context")
    )))
}

fn names_in_any_group(client: &Client, kind: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let listed = client.for_each_page(&Collection::of_crds(""), |page, _| {
        let own = page.iter().filter(|crd| crd["spec"]["names"]["kind"] == kind);
        names.extend(own.filter_map(|crd| Some(crd["metadata"]["name"].as_str()?.to_owned())));
        Ok(())
    });
    let problem = match listed {
        Err(error @ Error::Server { .. }) => format!("cannot look for {kind}: {error}"),
        Ok(()) if names.len() > 1 => format!("{} are all of kind {kind}", names.join(", ")),
        listed => return listed.map(|()| names),
    };
    Err(Error::Invalid(format!("{problem}; give the migration's target a `group`")))
}
