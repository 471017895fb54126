//! Mistakes in RBAC markers. The server accepts most of them, and the operator then gets 403.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::did_you_mean;

use super::marker::Marker;
use super::resources::Resources;
use super::roles::{Grant, Names};
use super::rules::{MARKER_REFUSED, STATUS_NOT_WRITABLE, VERB_UNKNOWN};

const VERBS: &str = "get list watch create update patch delete deletecollection";
/// Those that admission plugins, the kubelet and the authenticator ask about.
const SPECIAL_VERBS: &str = "approve attest bind escalate impersonate proxy sign use \
                             request-serviceaccounts-token-audience unsafe-delete-ignore-read-errors";
const URL_VERBS: &str = "get head options post put patch delete";

pub fn check(Marker { line, value: grant }: &Marker<Grant>, resources: &Resources) -> Vec<Finding> {
    let mut findings = resources.unknown(line, &grant.groups, &grant.resources);
    let is_for_urls = grant.resources.is_empty() && !grant.urls.is_empty();
    let (usual, special) = if is_for_urls { (URL_VERBS, "") } else { (VERBS, SPECIAL_VERBS) };
    let known = || usual.split(' ').chain(special.split_whitespace()).chain(["*"]);
    // Newer special verbs have a prefix, as `impersonate:user-info` does.
    let is_known = |verb: &str| verb.contains(':') || known().any(|known| known == verb);
    for verb in grant.verbs.iter().filter(|verb| !is_known(verb)) {
        let help = did_you_mean(verb, known())
            .unwrap_or_else(|| format!("the usual verbs are {}", usual.replace(' ', ";")));
        findings.push(
            line.finding(&VERB_UNKNOWN, format!("Kubernetes has no verb `{verb}`")).help(help),
        );
    }
    findings.extend(refusal(grant).map(|(why, help)| {
        line.finding(&MARKER_REFUSED, format!("the server refuses a rule {why}")).help(help)
    }));
    findings
}

fn refusal(grant: &Grant) -> Option<(&'static str, &'static str)> {
    let Grant { groups, resources, resource_names, urls, namespace, .. } = grant;
    Some(match urls.is_empty() {
        true if groups.is_empty() => ("without a group", "the core group is `groups=\"\"`"),
        true if resources.is_empty() => ("without a resource", "add `resources`"),
        false if !namespace.is_empty() => ("for `urls` in a Role", "remove `namespace`"),
        false if [groups, resources, resource_names].iter().any(|names| !names.is_empty()) => {
            ("for both `urls` and resources", "give `urls` a marker of its own")
        }
        _ => return None,
    })
}

/// The kinds whose status no role may write. `markers` are those of every `rbac` output.
pub fn unwritable_statuses(markers: &[Marker<Grant>], crds: &[&Crd]) -> Vec<Finding> {
    let has = |names: &Names, wanted: &[&str]| {
        names.contains("*") || wanted.iter().any(|name| names.contains(*name))
    };
    let unwritable = |crd: &&Crd| {
        let (group, plural) = (crd.spec.group.as_str(), crd.spec.names.plural.as_str());
        let status = format!("{plural}/status");
        let of_group = || markers.iter().filter(|it| has(&it.value.groups, &[group]));
        let is_writable = of_group().any(|Marker { value, .. }| {
            has(&value.resources, &[&status, "*/status"]) && has(&value.verbs, &["update", "patch"])
        });
        if is_writable
            || !crd.spec.versions.iter().any(|it| it.served && it.has_status_subresource())
        {
            return None;
        }
        let nearest = of_group().find(|it| has(&it.value.resources, &[plural, &status]));
        let message = format!("no role may write the status of a {}", crd.spec.names.kind);
        let help = format!(
            "add `+kubebuilder:rbac:groups={group},resources={status},verbs=get;update;patch`"
        );
        let line = &nearest.or(markers.first())?.line;
        Some(line.finding(&STATUS_NOT_WRITABLE, message).crd(crd.name()).help(help))
    };
    crds.iter().filter_map(unwritable).collect()
}
