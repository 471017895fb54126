//! A chart of the config as it was in an earlier commit.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::release::{self, Release, archives, metadata};
use crate::config::chart::Chart;
use crate::helm::{self, Rendering};
use crate::review::Checkout;

impl Release {
    /// What users installed from `checkout` in place of this release of `chart`, if the commit has
    /// that chart. Its values are those of the commit's config, or else today's.
    pub fn earlier(&self, chart: &Chart, checkout: &Checkout) -> Result<Option<Self>> {
        let now = &self.rendering;
        let Some(directory) = find(chart, &now.chart, checkout)? else { return Ok(None) };
        let mut rendering = Rendering { chart: directory.clone(), ..now.clone() };
        if let Some(project) = &checkout.project {
            for entry in &project.config.charts {
                if checkout.write(&project.path(&entry.dir).join("Chart.yaml"))?
                    != Some(directory.join("Chart.yaml"))
                {
                    continue;
                }
                for file in &entry.values_files {
                    checkout.write(&project.path(file))?;
                }
                rendering.values = release::configured(project, entry, now.kube)?.values;
                rendering = release::with_crds_on(project, &rendering)?.unwrap_or(rendering);
            }
        }
        let release = add_dependencies(&directory, &now.chart, checkout)
            .and_then(|()| Self::render(rendering))
            .with_context(|| format!("cannot use {} at {}", now.chart.display(), checkout.label()));
        release.map(Some)
    }
}

/// Writes out the chart at the same place, or else the one of the same name.
fn find(chart: &Chart, today: &Path, checkout: &Checkout) -> Result<Option<PathBuf>> {
    let same_place = checkout.root().join(&chart.dir);
    if checkout.write(&same_place.join("Chart.yaml"))?.is_some() {
        return checkout.write(&same_place);
    }
    let name = metadata(today)?["name"].take();
    for file in checkout.find("Chart.yaml", name.as_str().unwrap_or_default())? {
        let directory = file.with_file_name("");
        if checkout.write(&file)?.is_some()
            && metadata(&directory).is_ok_and(|it| it["name"] == name)
        {
            return checkout.write(&directory);
        }
    }
    Ok(None)
}

/// Dependencies are rarely committed. Today's archives serve where the entry has not changed.
fn add_dependencies(chart: &Path, today: &Path, checkout: &Checkout) -> Result<()> {
    let listed = |chart| Ok::<_, anyhow::Error>(metadata(chart)?["dependencies"].take());
    let (dependencies, todays) = (listed(chart)?, listed(today)?);
    let (mut lacks_local, mut lacks_remote) = (false, false);
    for dependency in dependencies.as_array().into_iter().flatten() {
        let text = |key: &str| dependency[key].as_str().unwrap_or_default();
        let (name, repository) = (text("name"), text("repository"));
        let is_committed =
            chart.join("charts").join(name).exists() || !archives(chart, name).is_empty();
        if is_committed || repository.is_empty() {
            continue;
        }
        if let Some(path) = repository.strip_prefix("file://") {
            checkout.write(&chart.join(path))?;
            lacks_local = true;
            continue;
        }
        let is_unchanged =
            todays.as_array().is_some_and(|all: &Vec<Value>| all.contains(dependency));
        let fetched = if is_unchanged { archives(today, name) } else { Vec::new() };
        lacks_remote |= fetched.is_empty();
        for archive in fetched {
            fs::create_dir_all(chart.join("charts"))?;
            fs::copy(&archive, chart.join("charts").join(archive.file_name().unwrap_or_default()))?;
        }
    }
    if lacks_local || lacks_remote {
        let mut build = helm::command();
        build.args(["dependency", "build"]).args((!lacks_remote).then_some("--skip-refresh"));
        helm::run(build.arg(chart))?
            .map_err(|said| anyhow!("helm cannot fetch its dependencies:\n{said}"))?;
    }
    Ok(())
}
