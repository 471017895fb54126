//! Reading the two sides of a diff: files, git, a cluster, or the Rust types.

mod access;
mod at_ref;
mod checkout;
mod commit;
mod git;
mod missing;
mod released;
mod side;
mod source;
mod tags;

use anyhow::{Context, Result, ensure};
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_diff::Change;
use crdsmith_diff::change::Position;
use crdsmith_diff::rules::CRD_REMOVED;

pub use self::checkout::Checkout;
use self::git::Repository;
use self::side::ONLY_OTHERS;
pub use self::side::Side;
pub use self::source::Source;
use crate::config::{self, Project};
use crate::input::is_stdin;
use crate::report;

pub struct Sides {
    pub old: Side,
    pub new: Side,
    /// What users have, if that is not OLD.
    pub released: Option<Side>,
    /// Whether NEW is the config's fresh output, and so holds every CRD that the config knows.
    pub is_whole_project: bool,
}

impl Sides {
    /// Reads both sides. NEW defaults to fresh output, and OLD to the outputs as they were at the
    /// merge base with the default branch. With `renders`, kustomizations are rendered.
    pub fn read(
        old: Option<&Source>,
        new: Option<&Source>,
        project: Option<&Project>,
        kube: KubeVersion,
        renders: bool,
    ) -> Result<Self> {
        let reads_stdin =
            |source: Option<&Source>| matches!(source, Some(Source::Path(path)) if is_stdin(path));
        ensure!(
            !(reads_stdin(old) && reads_stdin(new)),
            "only one side can be `-`; put the other in a file"
        );
        let read_old = || match old {
            Some(source) => Side::read(source, project, renders),
            None => {
                let project = need(project, "a diff without OLD and NEW")?;
                at_ref::outputs(&Repository::around(project.root())?.merge_base()?, project)
            }
        };
        let (mut old_side, mut new_side) = match new {
            Some(source) => {
                let (old, new) = rayon::join(read_old, || Side::read(source, project, renders));
                (old?, new?)
            }
            // A bad OLD should not wait for a build.
            None => (read_old()?, Side::fresh(need(project, "a diff without NEW")?, kube)?),
        };
        let is_of_roles = old_side.lacks_crds && new_side.lacks_crds;
        for side in [&old_side, &new_side] {
            ensure!(is_of_roles || !side.lacks_crds, "{} {ONLY_OTHERS}", side.label);
        }
        if old_side.commit.is_some() && old_side.crds().is_empty() {
            old_side.complete(new_side.crds(), project, kube)?;
            if old_side.crds().is_empty() && !new_side.crds().is_empty() {
                let label = &old_side.label;
                report::note(format_args!("{label} has no generated CRDs, so every CRD is new"));
            }
        }
        if let Some(project) = project.filter(|_| new.is_none()) {
            if old_side.access.is_some() {
                new_side.access = access::fresh(project, &new_side.crds())?;
            }
            old_side.drop_output_metadata(project);
            new_side.drop_output_metadata(project);
            old_side.drop_wrappers(&new_side);
        }
        let is_cluster = |source| matches!(source, Some(&Source::Cluster(_)));
        match (is_cluster(old), is_cluster(new)) {
            (true, false) => old_side.keep_only_what_is_in(&[&new_side]),
            (false, true) => new_side.keep_only_what_is_in(&[&old_side]),
            _ => {}
        }
        ensure!(
            is_of_roles || !old_side.crds().is_empty() || !new_side.crds().is_empty(),
            "neither {} nor {} holds a CustomResourceDefinition to compare; check the paths",
            old_side.label,
            new_side.label
        );
        Ok(Self { old: old_side, new: new_side, released: None, is_whole_project: new.is_none() })
    }

    #[cfg(any(fuzzing, test))]
    pub fn between(
        old: crdsmith_core::document::CrdFile,
        new: crdsmith_core::document::CrdFile,
    ) -> Self {
        let side = |file| Side { files: vec![file], ..Side::default() };
        Self { old: side(old), new: side(new), released: None, is_whole_project: false }
    }

    pub fn crd_count(&self) -> usize {
        let mut all = self.old.by_name();
        all.extend(self.new.by_name());
        all.len()
    }

    /// Gives changes and findings their position in NEW's files, or in OLD's for a CRD that is gone.
    pub(super) fn locate(&self, changes: &mut [Change], findings: &mut [Finding]) {
        let (old, new) = (self.old.files_by_name(), self.new.files_by_name());
        for change in changes {
            let name = change.crd.as_str();
            let file = new.get(name).or(old.get(name).filter(|_| change.rule == &CRD_REMOVED));
            // A moved field's lines are at its new path.
            let path = change.moved_to().or(change.path.as_ref()).cloned();
            let subject = Finding {
                version: change.version.clone(),
                path,
                ..Finding::new(change.rule, "").crd(name)
            };
            let in_rust =
                self.new.fresh.as_ref().map(|fresh| fresh.locate_in_rust(subject.clone()));
            change.source = in_rust.and_then(Position::of);
            change.position = file.and_then(|file| Position::of(file.locate(subject)));
        }
        for finding in findings.iter_mut().filter(|finding| finding.file.is_none()) {
            if let Some(fresh) = &self.new.fresh {
                *finding = fresh.locate_in_rust(finding.clone());
            }
            let file = finding.crd.as_deref().and_then(|name| new.get(name));
            if let Some(file) = file.filter(|_| finding.file.is_none()) {
                *finding = file.locate(finding.clone());
            }
        }
    }
}

fn need<'a>(project: Option<&'a Project>, what: &str) -> Result<&'a Project> {
    project.with_context(|| {
        format!(
            "{what} needs a {}, and there is none in this directory or above it; give both sides \
             as paths (`git:REF:PATH` for git), or run `crdsmith init`",
            config::FILE_NAME
        )
    })
}
