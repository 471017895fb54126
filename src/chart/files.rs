//! The files that helm loads from a chart's directory.

use std::path::{Path, PathBuf};

/// In order. One that cannot be listed is left out; helm has said so already.
pub fn of_chart(chart: &Path) -> Vec<PathBuf> {
    let mut walker = ignore::WalkBuilder::new(chart);
    walker.standard_filters(false).add_custom_ignore_filename(".helmignore").follow_links(true);
    let paths =
        walker.sort_by_file_name(Ord::cmp).build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.is_file()).collect()
}
