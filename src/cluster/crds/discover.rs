//! Finds the cluster's CRDs that migrations are for.

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::migration::Migration;
use crdsmith_core::wording::did_you_mean;
use serde_json::Value;

use super::install::Installed;
use crate::cluster::CRDS;
use crate::cluster::api::client::{Client, escaped};
use crate::report;

/// The name of each CRD, with its migrations in order.
pub fn crd_names(
    client: &Client,
    migrations: &[Migration],
) -> Result<Vec<(String, Vec<Migration>)>> {
    let mut found: Vec<(String, Vec<Migration>)> = Vec::new();
    for migration in migrations {
        let mut names = Vec::new();
        for kind in &migration.target.kinds {
            names.extend(names_of(client, migration, kind)?);
        }
        if names.is_empty() {
            let (file, target) = (migration.file.display(), &migration.target);
            report::note(format_args!(
                "{file}: passing over {target}, which is no custom resource"
            ));
        }
        for name in names {
            match found.iter_mut().find(|(known, _)| *known == name) {
                Some((_, own)) => own.push(migration.clone()),
                None => found.push((name, vec![migration.clone()])),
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
    let mut kinds = Vec::new();
    let discovery = format!("/apis/{}", escaped(group));
    for version in items(&client.get(&discovery)?.body, "versions") {
        let resources =
            client.get(&format!("{discovery}/{}", escaped(text(version, "version"))))?.body;
        for resource in
            items(&resources, "resources").filter(|one| !text(one, "name").contains('/'))
        {
            if text(resource, "kind") == kind {
                let name = format!("{}.{group}", text(resource, "name"));
                let is_crd = client.get(&Installed::path(&name))?.status != 404;
                return Ok(Vec::from_iter(is_crd.then_some(name)));
            }
            kinds.push(text(resource, "kind").to_owned());
        }
    }
    let hint = did_you_mean(kind, kinds.iter().map(String::as_str));
    bail!(
        "{} serves no {kind} in {group}, which {} is for; {}",
        client.name(),
        migration.file.display(),
        hint.as_deref().unwrap_or("check the target and the context")
    )
}

fn names_in_any_group(client: &Client, kind: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let listed = client.for_each_page(CRDS, |page| {
        let own = page.iter().filter(|crd| crd["spec"]["names"]["kind"] == kind);
        names.extend(own.map(|crd| text(&crd["metadata"], "name").to_owned()));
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

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    value[key].as_array().into_iter().flatten()
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}
