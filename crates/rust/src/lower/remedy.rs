//! Finds the improvements that turn a CRD that kube cannot make, or the server refuses, into one
//! that installs.

use std::collections::BTreeSet;

use crdsmith_core::apiserver::lint;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;

use super::Improvement;
use super::Lowered;
use super::options::Options;
use super::rules::KUBE_CRD_UNUSABLE;

type Outcome = (Option<Lowered>, Vec<Finding>);

/// Adds what the server refuses in `outcome` and improvements would fix, and names the fewest that
/// do. `lower` gives the outcome under other options.
pub fn advise(outcome: &mut Outcome, options: Options, lower: impl Fn(Options) -> Outcome) {
    let server = options.releases.server;
    let mut found = problems(outcome, server);
    if found.is_empty() {
        return;
    }
    let mut remedy = options.with_all_improvements();
    let incurable = problems(&lower(remedy), server);
    let is_curable = |it: &Finding| {
        !incurable.iter().any(|other| other.rule == it.rule && other.path == it.path)
    };
    found.retain(is_curable);
    if found.is_empty() {
        return;
    }
    let mut needed = Vec::new();
    for improvement in Improvement::ALL.into_iter().filter(|it| !options.has(*it)) {
        match problems(&lower(remedy.without(improvement)), server).iter().any(is_curable) {
            true => needed.push(format!("`{improvement}`")),
            false => remedy = remedy.without(improvement),
        }
    }
    let help = format!("add {} to the source's `improvements`", needed.join(" and "));
    let (lowered, findings) = outcome;
    findings.retain(|finding| !found.contains(finding));
    // The server has several complaints about one node.
    let mut paths = BTreeSet::new();
    for mut finding in found.into_iter().filter(|finding| paths.insert(finding.path.clone())) {
        if finding.rule != &KUBE_CRD_UNUSABLE {
            let message = format!("the server refuses what `crd()` gives: {}", finding.message);
            finding = Finding { path: finding.path, ..Finding::new(&KUBE_CRD_UNUSABLE, message) };
        }
        let origins = lowered.iter().map(|lowered| &lowered.origins);
        findings.push(origins.fold(finding.help(&help), |finding, it| it.locate(finding)));
    }
}

/// Where `crd()` fails, or else what the server refuses in the schema.
fn problems((lowered, findings): &Outcome, server: KubeVersion) -> Vec<Finding> {
    let mut found: Vec<_> = findings.iter().filter(|it| it.is_error()).cloned().collect();
    if let Some(lowered) = lowered.as_ref().filter(|_| found.is_empty()) {
        found = lint::refusals(&lowered.crd, server);
        found.retain(|refusal| refusal.version.is_some());
    } else {
        found.retain(|finding| finding.rule == &KUBE_CRD_UNUSABLE);
    }
    found
}
