//! Finding the operator in a repository whose top is no crate.

use std::path::{Path, PathBuf};

use crdsmith_rust::workspace::nearest_package;

use super::Adoption;
use super::discover::discover;
use crate::write::resolved;

/// The manifest of the one workspace below `directory` that makes committed CRDs, or else of the
/// one that has CRD types.
pub fn operator_below(directory: &Path) -> Option<PathBuf> {
    let is_in_crate = |directory: &Path| nearest_package(&resolved(directory)).is_some();
    if is_in_crate(directory) || is_in_crate(Path::new(".")) {
        return None;
    }
    let files = ignore::WalkBuilder::new(directory).max_depth(Some(3)).build().flatten();
    let outermost = (files.map(|it| it.into_path()))
        .filter(|it| it.ends_with("Cargo.toml") && !it.ancestors().nth(2).is_some_and(is_in_crate));
    let adoptions = outermost.filter_map(|manifest| {
        let adoption = Adoption::new(&discover(Some(&manifest), directory).ok()?, directory, None);
        (!adoption.sources.is_empty()).then_some((manifest, adoption.outputs.is_some()))
    });
    let (shipping, others): (Vec<_>, Vec<_>) = adoptions.partition(|(_, ships)| *ships);
    let [(manifest, _)] = if shipping.is_empty() { others } else { shipping }.try_into().ok()?;
    Some(manifest)
}
