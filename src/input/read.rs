//! Reads a file, or standard input for `-`.

use std::io::Read;
use std::path::{Path, PathBuf};

use crdsmith_core::document::{CrdSet, File, Text, rules};
use crdsmith_core::finding::Finding;
use crdsmith_core::limits;
use rayon::prelude::*;

use super::manifest_files;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn read_text(path: &Path) -> Result<Text, Box<Finding>> {
    let name = if is_stdin(path) { Path::new("<stdin>") } else { path };
    let bytes = read_bounded(path).map_err(|error| {
        Finding::new(&rules::FILE_UNREADABLE, format!("cannot read the file: {error}")).file(name)
    })?;
    Text::from_bytes(name, bytes)
}

pub fn read_file(path: &Path) -> Result<File, Box<Finding>> {
    read_text(path)?.parse()
}

/// Reads every CRD under `paths`, in parallel, keeping their order.
pub fn read_crds(paths: &[PathBuf]) -> anyhow::Result<CrdSet> {
    let per_file: Vec<_> = (manifest_files(paths)?.par_iter())
        .map(|path| read_file(path).map_or_else(CrdSet::unreadable, CrdSet::of))
        .collect();
    Ok(per_file.into_iter().collect())
}

fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let too_large = || {
        let limit = limits::FILE_BYTES >> 20;
        std::io::Error::other(format!("it is over the limit of {limit} MiB; split it"))
    };
    let mut bytes = Vec::new();
    if is_stdin(path) {
        std::io::stdin().lock().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        if size > limits::FILE_BYTES {
            return Err(too_large());
        }
        bytes.reserve_exact(size as usize + 1);
        file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}
