//! The third side: the last release.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use crdsmith_core::finding::Failure;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::path::FieldPath;

use super::git::{LATEST_TAG, Repository};
use super::{Side, Sides, Source, at_ref};
use crate::config::Project;
use crate::input::is_stdin;

impl Source {
    /// The config's `released`, with its path as seen from the current directory.
    pub fn released(project: &Project) -> Result<Option<Self>, Failure> {
        let Some(text) = &project.config.released else { return Ok(None) };
        let problem = |message| project.problem(FieldPath::root().key("released"), message);
        Ok(Some(match text.parse().map_err(problem)? {
            Self::Path(path) => Self::Path(project.path(path)),
            Self::Git { reference, path } => {
                Self::Git { reference, path: path.map(|it| project.path(it)) }
            }
            cluster => cluster,
        }))
    }

    fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path.as_path()).filter(|path| !is_stdin(path)),
            Self::Git { path, .. } => path.as_deref(),
            Self::Cluster(_) => None,
        }
    }
}

impl Sides {
    /// Reads the release. `named` are OLD and NEW, as far as the user named them.
    pub fn read_released(
        &mut self,
        source: &Source,
        named: [Option<&Source>; 2],
        project: Option<&Project>,
        kube: KubeVersion,
        renders: bool,
    ) -> Result<()> {
        // Before a project's first CRDs there may be no release either.
        let is_first = self.old.crds().is_empty();
        if is_first
            && matches!(source, Source::Git { reference, .. } if reference == LATEST_TAG)
            && Repository::around(Path::new(".")).and_then(|it| it.commit(LATEST_TAG)).is_err()
        {
            return Ok(());
        }
        let mut side =
            read(source, named, project, renders).context("cannot read the released CRDs")?;
        // A CRD that the release has in another form must not pass for unreleased.
        let (old, new) = (self.old.by_name(), self.new.by_name());
        let mut wanted = new.clone();
        wanted.extend(&old);
        wanted.retain(|name, _| side.crds().is_empty() || old.get(name) != new.get(name));
        side.complete(wanted.into_values().collect(), project, kube)?;
        if matches!(source, Source::Cluster(_)) {
            side.keep_only_what_is_in(&[&self.old, &self.new]);
        }
        if let Some(project) = project.filter(|_| self.is_whole_project) {
            side.drop_output_metadata(project);
            side.drop_wrappers(&self.new);
        }
        let is_compared = |name: &&str| {
            self.old.by_name().contains_key(name) || self.new.by_name().contains_key(name)
        };
        ensure!(
            is_first || side.by_name().keys().any(is_compared),
            "the release, {}, has none of the CRDs that are compared, so it would excuse every \
             break; name another with --released, which may be OLD itself",
            side.label
        );
        self.released = Some(side);
        Ok(())
    }
}

fn read(
    source: &Source,
    named: [Option<&Source>; 2],
    project: Option<&Project>,
    renders: bool,
) -> Result<Side> {
    let Source::Git { reference, path } = source else {
        return Side::read(source, project, renders);
    };
    // Without a path of its own, the release is read where OLD is, or the outputs, or NEW.
    let in_git = named[0].filter(|old| matches!(old, Source::Git { .. })).and_then(Source::path);
    let has_outputs = project
        .is_some_and(|project| project.config.outputs.iter().any(|it| it.crd_path().is_some()));
    let of_new = named[1].filter(|_| !has_outputs).and_then(Source::path);
    let Some(path) = path.as_deref().or(in_git).or(of_new) else {
        return Side::read(source, project, renders);
    };
    let commit = Repository::around(Path::new("."))?.commit(reference)?;
    let side = at_ref::path(&commit, path, renders)?.unwrap_or_default();
    Ok(Side { label: format!("{}:{}", commit.label, path.display()), commit: Some(commit), ..side })
}
