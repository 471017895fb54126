//! `git:latest-tag`.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::git::{Repository, UNSHALLOW};
use crate::report;

/// `v1.2.3`, `1.2`, `operator/v1.2.3` or `operator-1.2.3`, but no pre-release.
static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(.*[A-Za-z].*)[-/@_])?v?([0-9]+(?:\.[0-9]+)+)(?:\+[0-9A-Za-z.-]+)?$")
        .expect("it is valid")
});

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Release<'a> {
    version: Vec<u64>,
    /// What is released, in a repository that releases several things.
    component: &'a str,
    tag: &'a str,
}

fn releases(tags: &str) -> Vec<Release<'_>> {
    let release = |tag| {
        let found = RELEASE.captures(tag)?;
        let component = found.get(1).map_or("", |found| found.as_str());
        let version = found[2].split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        // `v1.0.0-rc-1.2` is a pre-release, not release 1.2 of `v1.0.0-rc`.
        (!component.contains('.')).then_some(Release { version, component, tag })
    };
    tags.lines().filter_map(release).collect()
}

/// The release tag with the highest version that HEAD contains.
pub fn latest(repository: &Repository) -> Result<String> {
    // The newest tag may lie beyond where the history was cut.
    ensure!(!repository.is_shallow()?, "cannot tell which release HEAD contains; {UNSHALLOW}");
    let list = |filter| {
        Ok::<_, anyhow::Error>(
            repository.ask(&["tag", "--no-column", filter, "HEAD"])?.unwrap_or_default(),
        )
    };
    let (contained, others) = (list("--merged")?, list("--no-merged")?);
    let mut contained = releases(&contained);
    if contained.iter().any(|release| release.component.is_empty()) {
        contained.retain(|release| release.component.is_empty());
    }
    let Some(latest) = contained.iter().max() else {
        bail!(
            "HEAD contains no release tag such as `v1.2.3`; run `git fetch --tags`, or name the \
             release as `git:TAG`, or leave `released` out until there is one"
        );
    };
    let is_rival = |other: &&Release<'_>| {
        let is_level =
            |it: &Release<'_>| it.component == other.component && it.version == latest.version;
        !contained.iter().any(is_level)
    };
    if let Some(rival) = contained.iter().rev().find(is_rival) {
        bail!(
            "the tags {} and {} release different things; name the one with the CRDs as `git:TAG`",
            latest.tag,
            rival.tag
        );
    }
    let others = releases(&others);
    let newer = others.iter().filter(|it| it.component == latest.component && *it > latest).max();
    if let Some(Release { tag, .. }) = newer {
        report::note(format_args!(
            "note: the latest release that HEAD contains is {}. {tag} is newer, but on another \
             branch; to use it, write `git:{tag}`",
            latest.tag
        ));
    }
    Ok(latest.tag.to_owned())
}
