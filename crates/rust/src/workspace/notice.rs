//! Findings in a form that can be cached, and paths in the form that the user knows.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crdsmith_core::finding::{Finding, Rule};
use serde::{Deserialize, Serialize};

use crate::rules::{RULES, SOURCE_UNREADABLE};
use crate::syntax::{Reason, Tree};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    rule: String,
    message: String,
    help: String,
    /// Absolute, since the next run may start elsewhere.
    file: Option<PathBuf>,
    line: Option<usize>,
}

impl Notice {
    pub fn new(rule: &Rule, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            rule: rule.id.into(),
            message: message.into(),
            help: help.into(),
            file: None,
            line: None,
        }
    }

    pub fn at(self, file: impl AsRef<Path>, line: impl Into<Option<usize>>) -> Self {
        Self { file: Some(file.as_ref().to_owned()), line: line.into(), ..self }
    }

    /// One for each file or item that the scan had to leave out.
    pub fn of_skipped_files(tree: &Tree) -> impl Iterator<Item = Self> {
        tree.skipped.iter().map(|skipped| {
            let message = match &skipped.reason {
                Reason::Unreadable(why) => format!("cannot read this Rust file: {why}"),
                Reason::TooDeep => "this Rust item nests too deeply to be read".to_owned(),
            };
            let help = "types in it are not found, and their markers have no lines";
            Self::new(&SOURCE_UNREADABLE, message, help).at(&skipped.file, skipped.line)
        })
    }

    pub fn into_finding(self) -> Finding {
        let rule = RULES.iter().find(|rule| rule.id == self.rule);
        let rule = rule.expect("a cached notice was written by this very program");
        let finding = Finding::new(rule, self.message).help(self.help).line(self.line);
        match self.file {
            Some(file) => finding.file(shown(&file)),
            None => finding,
        }
    }
}

/// An absolute path as seen from the current directory, if the two share more than the root.
pub fn shown(path: &Path) -> PathBuf {
    static CURRENT: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| Path::new(".").canonicalize().ok());
    CURRENT.as_ref().and_then(|current| relative(path, current)).unwrap_or_else(|| path.to_owned())
}

pub fn relative(path: &Path, from: &Path) -> Option<PathBuf> {
    let (levels, shared) =
        from.ancestors().enumerate().find(|(_, above)| path.starts_with(above))?;
    let up = std::iter::repeat_n(Component::ParentDir, levels);
    let path = up.chain(path.strip_prefix(shared).ok()?.components()).collect();
    (levels == 0 || shared.parent().is_some()).then_some(path)
}
