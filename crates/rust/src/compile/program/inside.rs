//! The probe as a module of the user's crate, for a binary and for types that are not public.
//!
//! The crate is compiled as cargo would, from a copy of its root file that also declares the
//! probe. The copy lies in a mirror of the project made of symlinks, where `mod` and `include!`
//! find what they always do.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};

use super::joined;
use crate::compile::artifact;
use crate::compile::build::Build;
use crate::compile::plan::Plan;
use crate::compile::wrapper::Invocation;

/// Removed when it is dropped.
pub struct Mirror {
    directory: PathBuf,
    /// What `directory` mirrors.
    top: PathBuf,
    root_file: PathBuf,
}

impl Mirror {
    pub fn new(directory: PathBuf, plan: &Plan, probe: &Path) -> Result<Self> {
        let original = plan.target.src_path.canonicalize()?;
        let is_top = |it: &&Path| {
            it.join(".git").exists() || *it == plan.workspace_root || it.join("Cargo.toml").exists()
        };
        let top = original.ancestors().skip(1).filter(is_top).last().unwrap_or(Path::new("/"));
        let root_file = directory.join(original.strip_prefix(top)?);
        let mirror = Self { directory, top: top.to_owned(), root_file };
        mirror.link(&original).with_context(|| {
            let needs = if cfg!(windows) { ", which needs Developer Mode" } else { "" };
            format!("cannot make symlinks in {}{needs}", mirror.directory.display())
        })?;
        let mut text =
            without_main(fs::read_to_string(&original)?.trim_start_matches('\u{FEFF}').to_owned());
        text += &format!(
            "\n#[path = {probe:?}] mod crdsmith_probe;\nfn main() {{ crdsmith_probe::main() }}\n"
        );
        fs::write(&mirror.root_file, text)?;
        Ok(mirror)
    }

    /// Makes each directory on the way to `original`, with a link for everything else in it.
    fn link(&self, original: &Path) -> Result<()> {
        let _ = fs::remove_dir_all(&self.directory);
        for above in original.ancestors().skip(1) {
            let Ok(inside) = above.strip_prefix(&self.top) else { break };
            let copy = self.directory.join(inside);
            fs::create_dir_all(&copy)?;
            for entry in above.read_dir()? {
                let entry = entry?;
                if !original.starts_with(entry.path()) {
                    symlink(&entry.path(), &copy.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }

    /// Cargo's call, changed to make a program of the copy.
    pub fn rustc(&self, invocation: &Invocation, plan: &Plan, build: &Build) -> Result<Command> {
        let mut words = invocation.words.iter();
        let mut rustc = Command::new(words.next().context("cargo named no compiler")?);
        rustc.current_dir(&invocation.directory).env_clear().envs(invocation.variables.clone());
        let original = plan.target.src_path.canonicalize()?;
        while let Some(word) = words.next() {
            if word == "--crate-type" || word == "--out-dir" {
                words.next();
            } else if word.ends_with(".rs")
                && invocation.directory.join(word).canonicalize().is_ok_and(|it| it == original)
            {
                rustc.arg(&self.root_file);
            } else if !["--emit=", "--json=", "--error-format="]
                .iter()
                .any(|it| word.starts_with(it))
            {
                rustc.arg(word);
            }
        }
        // A library is given only the metadata of its dependencies, which does not do for a program.
        for (name, file) in invocation.externs().filter(|(_, file)| file.ends_with(".rmeta")) {
            let rlib = build.artifact_of(file).map(artifact::rlib);
            rustc.args(rlib.map(|rlib| joined(&format!("--extern={name}="), &rlib)));
        }
        let mut remap = joined("--remap-path-prefix=", &self.directory);
        remap.push(joined("=", &self.top));
        rustc.arg(remap).arg("--crate-type=bin");
        Ok(rustc)
    }

    /// A dep-info file with the paths of the originals.
    pub fn unmirrored(&self, dep_info: &str) -> String {
        let escaped = |path: &Path| path.to_string_lossy().replace(' ', "\\ ");
        dep_info.replace(&escaped(&self.directory), &escaped(&self.top))
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.directory);
    }
}

/// Renames the crate's own `main`, defined or imported. Every line stays where it is.
fn without_main(mut text: String) -> String {
    let tokens: Vec<_> = text.parse::<TokenStream>().into_iter().flatten().collect();
    for (at, token) in tokens.iter().enumerate().rev() {
        let is =
            |token: &TokenTree, word: &str| matches!(token, TokenTree::Ident(it) if it == word);
        let is_imported =
            matches!(tokens.get(at + 1), Some(TokenTree::Punct(it)) if it.as_char() == ';');
        if is(token, "main") && at > 0 && !is(&tokens[at - 1], "mod") {
            let is_named = is(&tokens[at - 1], "fn") || is(&tokens[at - 1], "as");
            if is_named || is_imported {
                let suffix = if is_named { "_of_the_crate" } else { " as main_of_the_crate" };
                text.insert_str(token.span().byte_range().end, suffix);
            }
        }
    }
    text
}

#[cfg(unix)]
fn symlink(original: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(windows)]
fn symlink(original: &Path, link: &Path) -> std::io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if original.is_dir() { symlink_dir(original, link) } else { symlink_file(original, link) }
}
