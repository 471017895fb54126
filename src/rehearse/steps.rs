//! The steps of a rehearsal, in order.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use rayon::prelude::*;

use super::cluster::{Cluster, stored_versions};
use super::compare::compare;
use super::create::Creation;
use super::findings::{hidden_by_rollback, not_upgraded, went_through};
use super::log::Log;
use super::operator::Operator;
use super::oracle::Oracle;
use super::release::Release;
use super::rules::{NOT_REHEARSED, STORED_OBJECT_DELETED};
use super::subject::Subject;
use super::{immutable, surroundings, writes};
use crate::control_plane::CRDS;

pub struct Rehearsal<'a> {
    /// Declared first, so that it stops before the server.
    pub operator: Option<Operator>,
    pub cluster: Cluster,
    pub releases: &'a [Release],
    pub users_objects: &'a [Subject],
    /// The command that runs the working tree's operator.
    pub script: Option<&'a str>,
    pub kube: KubeVersion,
    pub oracle: Oracle,
    /// Those that still exist.
    pub subjects: Vec<Subject>,
    pub created: usize,
    pub log: &'a mut Log,
}

impl Rehearsal<'_> {
    /// Says whether the working tree was reached.
    pub fn run(&mut self) -> Result<bool> {
        for index in 0..self.releases.len() {
            if !self.go_to(index)? {
                return Ok(false);
            }
        }
        self.stop_operator()?;
        if let [.., previous, _] = self.releases {
            self.roll_back(previous)?;
        }
        Ok(true)
    }

    fn go_to(&mut self, index: usize) -> Result<bool> {
        let releases = self.releases;
        let (release, is_last) = (&releases[index], index + 1 == releases.len());
        let verb = if index == 0 { "install" } else { "upgrade to" };
        self.log.begin(format!("{verb} {}", release.label));
        self.oracle.follow(release)?;
        if !went_through(self.log, self.cluster.install(release)?) {
            return Ok(false);
        }
        self.log.extend(surroundings::not_run(release).filter(|_| is_last));
        self.compare()?;
        if let Some(script) = self.script.filter(|_| is_last) {
            self.start_operator(release, script)?;
        }
        if !self.catch_up_crds(release, is_last && self.script.is_some())? {
            return Ok(false);
        }
        if is_last {
            self.report_unconverted();
        }
        if index > 0 {
            self.write_statuses()?;
            self.log.begin("edit each object");
            let (step, previous, kube) = (self.log.steps.len(), &releases[index - 1], self.kube);
            self.write(|cluster, oracle, it| {
                let freed = immutable::edits_that_pass(cluster, oracle, it, previous, kube)?;
                Ok([freed, writes::as_user(cluster, it, step)?].concat())
            })?;
            self.log.begin("apply the old manifests again");
            let pair = [previous, release];
            self.write(|cluster, oracle, it| writes::apply_again(cluster, oracle, it, pair))?;
        }
        self.create_objects(index)?;
        Ok(true)
    }

    fn create_objects(&mut self, born: usize) -> Result<()> {
        let release = &self.releases[born];
        self.log.begin(format!("create objects of {}", release.label));
        // Samples of an unchanged schema exist already.
        let is_due = |crd: &&Crd| {
            let before = born.checked_sub(1).and_then(|it| self.releases[it].crd(crd.name()));
            before.is_none_or(|before| before.spec.versions != crd.spec.versions)
                || self.users_objects.iter().any(|it| it.born == born && it.crd == crd.name())
        };
        let crds = release.crds.iter().filter(is_due);
        let crds: Vec<_> = crds.filter_map(|crd| self.cluster.crds.get(crd.name())).collect();
        let (cluster, namespace) = (&self.cluster, release.namespace());
        let creation = Creation {
            cluster,
            namespace,
            born,
            later: &self.releases[born + 1..],
            kube: self.kube,
            users_objects: self.users_objects,
        };
        let (subjects, mut findings) = creation.run(&crds)?;
        // Only a rollback is left for the last release's samples to show.
        let is_last = born > 0 && born + 1 == self.releases.len();
        findings.retain(|it| !is_last || !it.data.contains_key("fields"));
        self.created += subjects.len();
        self.subjects.extend(subjects);
        self.log.extend(findings);
        Ok(())
    }

    fn start_operator(&mut self, release: &Release, script: &str) -> Result<()> {
        self.log.begin("run the operator");
        let operator = Operator::start(&mut self.cluster, release, script)?;
        if release.charts.is_empty() {
            let message = "no chart gives the operator its rights, so it runs with all";
            self.log.add(Finding::new(&NOT_REHEARSED, message));
        }
        let is_migrated = |wanted: &Crd| {
            let installed = self.cluster.api().get(&format!("{CRDS}/{}", wanted.name()))?.body;
            let installed = Crd::from_value(&installed).unwrap_or_default();
            let versions = |crd: &Crd| {
                Vec::from_iter(crd.spec.versions.iter().map(|it| (it.name.clone(), it.storage)))
            };
            anyhow::Ok(
                versions(&installed) == versions(wanted) && stored_versions(&installed).len() == 1,
            )
        };
        let kept_up = if release.keeps_crds_up { release.crds.as_slice() } else { &[] };
        operator.wait(&self.cluster, || {
            kept_up.iter().try_fold(true, |all, crd| Ok(all && is_migrated(crd)?))
        })?;
        if operator.has_ended() {
            self.log.extend(operator.findings(&self.cluster));
            self.cluster.is_operator_running = false;
        } else {
            self.operator = Some(operator);
        }
        went_through(self.log, self.cluster.settle(release)?);
        self.forget_statuses();
        self.compare()
    }

    fn stop_operator(&mut self) -> Result<()> {
        let Some(operator) = self.operator.take() else { return Ok(()) };
        self.log.begin("let the operator finish");
        operator.wait(&self.cluster, || Ok(true))?;
        self.log.extend(operator.findings(&self.cluster));
        self.forget_statuses();
        self.compare()?;
        self.cluster.is_operator_running = false;
        Ok(())
    }

    /// Once the operator runs, the status is its to change.
    fn forget_statuses(&mut self) {
        let views = self.subjects.iter_mut().flat_map(|subject| subject.views.values_mut());
        views.filter_map(|view| view.as_object_mut()).for_each(|view| drop(view.remove("status")));
    }

    /// Delivers the CRDs that `helm upgrade` left behind, as the operator or a user would.
    fn catch_up_crds(&mut self, release: &Release, has_run: bool) -> Result<bool> {
        let stands_in = release.keeps_crds_up && !has_run;
        let mut outdated = self.cluster.outdated(release);
        if !stands_in {
            let is_deleted = |crd: &&&Crd| self.log.has(&STORED_OBJECT_DELETED, crd.name());
            let others = outdated.iter().filter(|crd| !is_deleted(crd));
            let findings: Vec<_> =
                others.filter_map(|crd| not_upgraded(&self.cluster, release, crd)).collect();
            self.log.extend(findings);
        }
        // What the operator has left as it is, it may keep so on purpose.
        let is_settled = release.keeps_crds_up && has_run;
        outdated.retain(|crd| !is_settled || !self.cluster.lacks(crd).is_empty());
        if !outdated.is_empty() {
            let by = if stands_in { "as the operator would" } else { "by hand" };
            self.log.begin(format!("apply the chart's crds/ {by}"));
            if !went_through(self.log, self.cluster.apply_crds(release, outdated)?) {
                return Ok(false);
            }
            self.compare()?;
        }
        if stands_in && self.cluster.crds.values().any(|crd| stored_versions(crd).len() > 1) {
            self.log.begin("migrate storage as the operator would");
            went_through(self.log, self.cluster.migrate_storage(release)?);
            self.compare()?;
        }
        Ok(true)
    }

    fn report_unconverted(&mut self) {
        let cluster = &self.cluster;
        for crd in cluster.crds.values().filter(|crd| cluster.cannot_convert(crd)) {
            let served = crd.spec.versions.iter().filter(|version| version.served).count();
            let (level, compared) = match cluster.readable(crd).len() {
                readable if readable == served => continue,
                0 => (Level::Error, "no object is"),
                _ => (Level::Warning, "only the storage version is"),
            };
            let message = format!("no listed migration converts this kind, so {compared} compared");
            let finding = Finding::new(&NOT_REHEARSED, message).level(level).crd(crd.name());
            self.log.add(finding.help("let the operator serve its webhook, with `--run`"));
        }
    }

    fn roll_back(&mut self, previous: &Release) -> Result<()> {
        self.log.begin(format!("roll back to {}", previous.label));
        if !went_through(self.log, self.cluster.roll_back(previous)?) {
            return Ok(());
        }
        let last = self.releases.len() - 1;
        let mut newest: Vec<_> = self.subjects.extract_if(.., |it| it.born == last).collect();
        self.compare()?;
        let hidden = compare_all(&self.cluster, &self.oracle, &mut newest)?;
        self.log.extend(hidden_by_rollback(hidden));
        self.write_statuses()
    }

    fn write_statuses(&mut self) -> Result<()> {
        self.log.begin("write each status");
        self.write(|cluster, _, subject| writes::as_controller(cluster, subject))
    }

    fn write(
        &mut self,
        write: impl Fn(&Cluster, &Oracle, &Subject) -> Result<Vec<Finding>> + Sync,
    ) -> Result<()> {
        let (cluster, oracle) = (&self.cluster, &self.oracle);
        let found: Result<Vec<_>> =
            self.subjects.par_iter().map(|subject| write(cluster, oracle, subject)).collect();
        self.log.extend(found?.concat());
        self.compare()
    }

    fn compare(&mut self) -> Result<()> {
        self.log.extend(compare_all(&self.cluster, &self.oracle, &mut self.subjects)?);
        Ok(())
    }
}

/// Drops the subjects that are gone.
fn compare_all(cluster: &Cluster, oracle: &Oracle, all: &mut Vec<Subject>) -> Result<Vec<Finding>> {
    let found: Result<Vec<_>> = all.par_iter_mut().map(|it| compare(cluster, oracle, it)).collect();
    all.retain(|subject| !subject.views.is_empty());
    Ok(found?.concat())
}
