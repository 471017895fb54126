//! Renders a copy of a chart with the user's own helm.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::{secret, yaml};
use serde_json::Value;
use tempfile::TempDir;

use crate::helm::Rendering;
use crate::input::{output_of, private_directory};

/// What helm rendered, or else why it did not.
pub type Rendered = Result<Vec<Value>, String>;

pub struct Copy(TempDir);

impl Copy {
    /// `content` may give a file other bytes than it has on disk.
    pub fn of<'a>(chart: &Path, content: impl Fn(&Path) -> Option<&'a [u8]>) -> Result<Self> {
        let copy = Self(private_directory()?);
        let mut walker = ignore::WalkBuilder::new(chart);
        walker.standard_filters(false).follow_links(true);
        // A chart at the root of a repository has git's and cargo's directories inside it.
        walker.filter_entry(|it| {
            it.file_name() != ".git" && !it.path().join("CACHEDIR.TAG").exists()
        });
        for entry in walker.build().flatten().filter(|entry| entry.path().is_file()) {
            let to = copy.chart().join(entry.path().strip_prefix(chart)?);
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            match content(&entry.path().canonicalize()?) {
                Some(bytes) => fs::write(to, bytes)?,
                None => fs::write(to, fs::read(entry.path())?)?,
            }
        }
        Ok(copy)
    }

    pub fn chart(&self) -> PathBuf {
        self.0.path().join("chart")
    }

    pub fn render(&self, values: &Value, kube: KubeVersion) -> Rendered {
        let rendering = Rendering {
            chart: self.chart(),
            release: None,
            namespace: None,
            kube,
            values: vec![values.clone()],
            include_crds: false,
            include_tests: true,
        };
        match rendering.text().map_err(|error| format!("{error:#}"))? {
            Err(said) => {
                let is_secret = secret::is_in(values) || said.to_lowercase().contains("secret");
                Err(secret::reason(is_secret, &said).replace(&*self.0.path().to_string_lossy(), ""))
            }
            Ok(text) => match yaml::read(&text) {
                Ok(documents) => Ok(documents.into_iter().map(|one| one.value).collect()),
                Err(_) => Err("what it renders is not YAML".into()),
            },
        }
    }
}

/// The chart's templates that differ from the last commit, as they are there.
pub fn committed_templates(chart: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let git =
        |args: &[&str]| output_of(Command::new("git").current_dir(chart).args(args)).ok()?.ok();
    let names = git(&["diff", "--name-only", "--relative", "-z", "HEAD"]).unwrap_or_default();
    let committed = |name: &str| {
        let text = git(&["show", &format!("HEAD:./{name}")]).unwrap_or_default();
        (chart.join(name), text.into_bytes())
    };
    names.split('\0').filter(|name| name.contains("templates/")).map(committed).collect()
}
