//! Kubeconfig files, read and merged as kubectl does it.
//!
//! kube's reader takes an empty string for a value, where Go takes it for none.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use kube::config::{AuthInfo, Cluster};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::input::read_text;

/// Entries by name. Only those that are used have to make sense.
type Entries = BTreeMap<String, Value>;

#[derive(Default)]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    pub contexts: Entries,
    clusters: Entries,
    users: Entries,
}

impl Kubeconfig {
    /// The first file that has a name or a current context wins. Nothing if no file exists.
    pub fn merged(files: &[PathBuf]) -> Result<Option<Self>> {
        let mut merged: Option<Self> = None;
        for file in files.iter().filter(|file| !matches!(file.try_exists(), Ok(false))) {
            let added = merged.get_or_insert_default().add(file);
            added.with_context(|| format!("cannot use the kubeconfig {}", file.display()))?;
        }
        Ok(merged)
    }

    fn add(&mut self, file: &Path) -> Result<()> {
        let source = read_text(file).map_err(|finding| anyhow!(finding.message))?;
        // A parser's error could quote a token.
        let documents = crdsmith_core::yaml::read(&source.text)
            .map_err(|error| anyhow!("line {} is not valid YAML; correct it", error.line))?;
        let directory = file.parent().unwrap_or(file);
        for document in documents.iter().map(|document| &document.value) {
            let current = document["current-context"].as_str().filter(|name| !name.is_empty());
            self.current_context = self.current_context.take().or(current.map(str::to_owned));
            let lists = [
                (&mut self.contexts, "context"),
                (&mut self.clusters, "cluster"),
                (&mut self.users, "user"),
            ];
            for (entries, key) in lists {
                for named in document[format!("{key}s")].as_array().into_iter().flatten() {
                    let name = named["name"].as_str().unwrap_or_default().to_owned();
                    entries.entry(name).or_insert_with(|| tidied(&named[key], directory));
                }
            }
        }
        Ok(())
    }

    pub fn cluster_and_user(&self, context: &Value) -> Result<(Cluster, AuthInfo)> {
        let user = match context["user"].as_str() {
            Some(name) => entry(&self.users, "user", name)?,
            None => AuthInfo::default(),
        };
        let cluster = context["cluster"].as_str().context("it names no cluster")?;
        Ok((entry(&self.clusters, "cluster", cluster)?, user))
    }
}

fn entry<T: DeserializeOwned>(entries: &Entries, kind: &str, name: &str) -> Result<T> {
    let entry =
        entries.get(name).with_context(|| format!("the kubeconfig has no {kind} `{name}`"))?;
    serde_path_to_error::deserialize(entry)
        .map_err(|error| anyhow!("the {kind} `{name}` has an invalid `{}`", error.path()))
}

/// Without empty values and line breaks in base64, and with paths that start at `directory`.
fn tidied(entry: &Value, directory: &Path) -> Value {
    let fields = entry.as_object().into_iter().flatten();
    let set = fields.filter(|(_, value)| !value.is_null() && value.as_str() != Some(""));
    let tidy = |(key, value): (&String, &Value)| {
        let beside = |path: &str| directory.join(path).to_string_lossy().into();
        let value = match (key.as_str(), value.as_str()) {
            ("exec", _) => tidied(value, directory),
            ("command", Some(path)) if path.contains(['/', MAIN_SEPARATOR]) => beside(path),
            (
                "certificate-authority" | "client-certificate" | "client-key" | "tokenFile",
                Some(path),
            ) => beside(path),
            (_, Some(base64)) if key.ends_with("-data") => base64.replace(['\r', '\n'], "").into(),
            _ => value.clone(),
        };
        (key.clone(), value)
    };
    set.map(tidy).collect()
}
