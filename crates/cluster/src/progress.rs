//! What a run tells its caller along the way.

use std::fmt;
use std::path::Path;

use crdsmith_core::finding::Finding;
use crdsmith_core::wording::count;

pub enum Progress<'a> {
    /// A pass over a kind's objects starts, or has come this far.
    Pass {
        label: &'a str,
        objects: Option<usize>,
    },
    BackingUp(&'a Path),
    CrdUpdated {
        crd: &'a str,
        change: &'a str,
    },
    /// Something that needs no action, such as a wait or a kind that is skipped.
    Note(String),
    Warning(&'a Finding),
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pass { label, objects: None } => f.write_str(label),
            Self::Pass { label, objects: Some(done) } => {
                write!(f, "{label}, {} so far", count(*done, "object"))
            }
            Self::BackingUp(path) => write!(f, "backing up to {}", path.display()),
            Self::CrdUpdated { crd, change } => write!(f, "{crd}: {change}"),
            Self::Note(text) => f.write_str(text),
            Self::Warning(finding) => f.write_str(&finding.message),
        }
    }
}
