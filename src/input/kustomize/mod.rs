//! Renders a kustomization with the user's own `kustomize`, or else `kubectl`.

mod crds;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::crds::{crds_of_files, render_crds, render_files};
use super::program::output_of;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The directory's kustomization file, if it has one.
pub fn file_in(directory: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| directory.join(name)).find(|file| file.is_file())
}

#[derive(Clone, Debug)]
pub enum RenderError {
    NoRenderer,
    /// What the renderer printed.
    Failed(String),
}

/// The YAML that the kustomization in `directory` builds. `flags` go to the renderer.
pub fn render(directory: &Path, flags: &[&str]) -> Result<String, RenderError> {
    // A relative path could read as a flag or a git URL.
    let directory =
        std::path::absolute(directory).map_err(|error| RenderError::Failed(error.to_string()))?;
    for (program, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        if let Ok(outcome) = output_of(Command::new(program).arg(verb).args(flags).arg(&directory))
        {
            return outcome.map_err(|printed| RenderError::Failed(printed.trim().to_owned()));
        }
    }
    Err(RenderError::NoRenderer)
}

impl std::fmt::Display for RenderError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NoRenderer => "neither `kustomize` nor `kubectl` is on the PATH",
            Self::Failed(printed) => printed,
        })
    }
}

impl std::error::Error for RenderError {}
