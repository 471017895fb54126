//! A chart on disk, and the values that it has by default.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crdsmith_core::json::{Merge, merge};
use crdsmith_core::path::FieldPath;
use serde_json::{Value, json};

use crate::input::read_file;

pub struct Chart {
    /// Canonical.
    pub directory: PathBuf,
    name: String,
    pub is_subchart: bool,
    /// The defaults of its subcharts, each under its name.
    pub inherited: Value,
    /// Its values.yaml, laid over `inherited`.
    pub defaults: Value,
    /// Where the migrated values start: at the root, and under the name of each migrated subchart.
    pub roots: Vec<FieldPath>,
}

/// The charts that hold these files, and their parents.
pub fn around(files: &[PathBuf]) -> Vec<Chart> {
    let parents: BTreeSet<_> = files
        .iter()
        .filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned()))
        .collect();
    let charts = |parent: &PathBuf| -> Vec<PathBuf> {
        parent.ancestors().filter(|directory| is_chart(directory)).map(Path::to_owned).collect()
    };
    let migrated: BTreeSet<_> =
        parents.iter().filter_map(|it| charts(it).into_iter().next()).collect();
    let all: BTreeSet<_> = parents.iter().flat_map(charts).collect();
    all.iter().map(|directory| Chart::read(directory, &migrated)).collect()
}

fn is_chart(directory: &Path) -> bool {
    directory.join("Chart.yaml").is_file()
}

/// The file's first document. One that cannot be read is reported where it is migrated.
pub fn read_values(file: &Path) -> Value {
    let first = read_file(file).ok().and_then(|file| file.documents.into_iter().next());
    first.map(|document| document.value).filter(Value::is_object).unwrap_or_else(|| json!({}))
}

/// The directories in `charts/`, each with the keys that its values have in this chart's.
fn subcharts(directory: &Path) -> Vec<(String, PathBuf)> {
    let dependencies = read_values(&directory.join("Chart.yaml"))["dependencies"].take();
    let entries = directory.join("charts").read_dir().into_iter().flatten().flatten();
    // A link may lead back up.
    let real = entries.filter(|entry| entry.file_type().is_ok_and(|sort| sort.is_dir()));
    let mut found = Vec::new();
    for subchart in real.map(|entry| entry.path()).filter(|path| is_chart(path)) {
        let name = read_values(&subchart.join("Chart.yaml"))["name"].take();
        let uses = dependencies.as_array().into_iter().flatten().filter(|one| one["name"] == name);
        let mut keys: Vec<_> = uses.map(|one| one.get("alias").unwrap_or(&name)).collect();
        keys.extend(keys.is_empty().then_some(&name));
        found.extend(
            keys.into_iter().filter_map(|key| Some((key.as_str()?.to_owned(), subchart.clone()))),
        );
    }
    found.sort();
    found
}

/// The values of a chart's subcharts, and those with its own laid over them.
pub fn defaults(directory: &Path) -> (Value, Value) {
    let inherited: Value = subcharts(directory)
        .into_iter()
        .map(|(key, subchart)| (key, defaults(&subchart).1))
        .collect();
    let mut all = inherited.clone();
    merge(&mut all, &read_values(&directory.join("values.yaml")), Merge::Rfc7386);
    (inherited, all)
}

fn roots(directory: &Path, migrated: &BTreeSet<PathBuf>) -> Vec<FieldPath> {
    let mut found = Vec::from_iter(migrated.contains(directory).then(FieldPath::root));
    for (key, subchart) in subcharts(directory) {
        let inner = roots(&subchart, migrated).into_iter();
        found.extend(inner.map(|root| FieldPath::root().key(&key).join(root.segments())));
    }
    found
}

impl Chart {
    fn read(directory: &Path, migrated: &BTreeSet<PathBuf>) -> Self {
        let (inherited, defaults) = defaults(directory);
        let name = read_values(&directory.join("Chart.yaml"))["name"].take();
        let parent = directory.parent().filter(|parent| parent.ends_with("charts"));
        Self {
            directory: directory.to_owned(),
            name: name.as_str().unwrap_or_default().to_owned(),
            is_subchart: parent.and_then(Path::parent).is_some_and(is_chart),
            inherited,
            defaults,
            roots: roots(directory, migrated),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.directory.ends_with(name)
    }

    pub fn may_hold_values(&self, file: &Path) -> bool {
        let others = ["Chart.yaml", "requirements.yaml", "values.schema.json", "crds", "templates"];
        !others.iter().any(|name| file.starts_with(self.directory.join(name)))
    }
}
