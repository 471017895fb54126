//! The files that kustomize reads to render a directory, and a copy of them to render instead.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use crdsmith_core::secret;
use serde_json::Value;

use super::follow::{paths, read_kustomization, resource_files};
use crate::input::{read_file, read_text};

/// All paths are canonical, but for the names of links.
#[derive(Default)]
pub struct References {
    pub files: BTreeSet<PathBuf>,
    /// Files whose text ends up inside a ConfigMap or Secret.
    pub embedded: BTreeSet<PathBuf>,
    /// Those of them that end up inside a Secret.
    secrets: BTreeSet<PathBuf>,
    directories: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
}

impl References {
    pub fn of(directory: &Path) -> Self {
        let mut found = Self::default();
        found.directory(directory);
        found
    }

    fn directory(&mut self, directory: &Path) {
        if !self.directories.insert(directory.to_owned()) {
            return;
        }
        // A directory of plain files is a Helm chart's home, which needs a flag that is not given.
        let Some((file, value)) = read_kustomization(directory) else { return };
        self.path(&file);
        for (key, setting) in value.as_object().into_iter().flatten() {
            let mut files = self.named_in(directory, setting);
            match key.to_lowercase().as_str() {
                "configmapgenerator" => self.embedded.extend(files),
                "secretgenerator" => {
                    self.secrets.extend(files.iter().cloned());
                    self.embedded.extend(files);
                }
                "transformers" | "generators" => {
                    let inner = paths(directory, setting).into_iter().filter(|path| path.is_dir());
                    files.extend(inner.flat_map(|inner| resource_files(&inner)));
                    for plugin in files.iter().filter_map(|file| read_file(file).ok()) {
                        plugin
                            .documents
                            .iter()
                            .for_each(|one| drop(self.named_in(directory, &one.value)));
                    }
                }
                _ => {}
            }
        }
    }

    /// Takes any text that names a file for a reference, so that no key of kustomize's is missed.
    fn named_in(&mut self, directory: &Path, value: &Value) -> Vec<PathBuf> {
        match value {
            Value::String(text) if text.contains('\n') => {
                let inline = crdsmith_core::yaml::read(text).unwrap_or_default();
                let objects = inline.iter().filter(|one| one.value.is_object());
                objects.flat_map(|one| self.named_in(directory, &one.value["path"])).collect()
            }
            Value::String(text) => {
                let name = text.split_once('=').map_or(text.as_str(), |(_, name)| name);
                let names =
                    [text.as_str(), name].into_iter().filter(|name| Path::new(name).is_relative());
                names.filter_map(|name| self.path(&directory.join(name))).collect()
            }
            Value::Array(items) => {
                items.iter().flat_map(|item| self.named_in(directory, item)).collect()
            }
            Value::Object(fields) => {
                fields.values().flat_map(|one| self.named_in(directory, one)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn path(&mut self, path: &Path) -> Option<PathBuf> {
        let (written, real) = (cleaned(path), path.canonicalize().ok()?);
        if written != real {
            self.links.insert(written, real.clone());
        }
        if real.is_dir() {
            self.directory(&real);
        }
        let file = real.is_file().then_some(real);
        self.files.extend(file.clone());
        file
    }

    /// What kustomize said about these files, without the words that only their Secrets have.
    pub fn masked(&self, said: &str) -> String {
        let is_break = |c: char| !c.is_alphanumeric();
        let (mut hidden, mut public) = (BTreeSet::new(), BTreeSet::new());
        for (file, source) in self.files.iter().filter_map(|it| Some((it, read_text(it).ok()?))) {
            hidden.extend(source.text.split(is_break).map(str::to_owned));
            if !self.secrets.contains(file) {
                public.extend(secret::mask_text(&source.text).split(is_break).map(str::to_owned));
            }
        }
        let mask = |piece: &str| match piece.trim_end_matches(is_break) {
            word if hidden.contains(word) && !public.contains(word) && !word.is_empty() => {
                piece.replacen(word, secret::HIDDEN, 1)
            }
            _ => piece.to_owned(),
        };
        // Go's quoting writes a line break as `\n`, which would cling to the next word.
        said.replace("\\n", " ").split_inclusive(is_break).map(mask).collect()
    }

    /// Copies everything to the same paths below `root`, with the content that `new` gives, if any.
    pub fn copy<'a>(&self, root: &Path, new: impl Fn(&Path) -> Option<&'a [u8]>) -> io::Result<()> {
        let make_room = |path: &Path| {
            let copy = below(root, path);
            std::fs::create_dir_all(copy.parent().unwrap_or(root)).map(|()| copy)
        };
        for file in &self.files {
            match new(file) {
                Some(bytes) => std::fs::write(make_room(file)?, bytes)?,
                None => std::fs::write(make_room(file)?, std::fs::read(file)?)?,
            }
        }
        for (name, real) in &self.links {
            let link = make_room(name)?;
            if !link.exists() {
                #[cfg(unix)]
                std::os::unix::fs::symlink(below(root, real), link)?;
                #[cfg(windows)]
                if real.is_dir() {
                    std::os::windows::fs::symlink_dir(below(root, real), link)?;
                } else {
                    std::os::windows::fs::symlink_file(below(root, real), link)?;
                }
            }
        }
        Ok(())
    }
}

pub fn below(root: &Path, path: &Path) -> PathBuf {
    root.join(
        path.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>(),
    )
}

/// Without `..`, which kustomize too resolves before it follows links.
fn cleaned(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut clean, part| {
        match part {
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
        clean
    })
}
