//! Names, scope, metadata and the list of versions.

use std::collections::HashMap;

use super::rules::{
    CRD_APPROVAL_MISSING, CRD_METADATA_INVALID, CRD_NAME_INVALID, CRD_NAME_TAKEN,
    CRD_PRESERVES_UNKNOWN_FIELDS, CRD_SCOPE_INVALID, CRD_VERSIONS_INVALID,
};
use super::{given, listed, versions};
use crate::apiserver::go::names;
use crate::apiserver::go::url::Url;
use crate::apiserver::validate;
use crate::finding::Finding;
use crate::model::{Crd, CrdScope, Names, Version};
use crate::path::FieldPath;

const APPROVAL: &str = "api-approved.kubernetes.io";

fn spec(key: &str) -> FieldPath {
    FieldPath::root().key("spec").key(key)
}

pub fn check(crd: &Crd) -> Vec<Finding> {
    let mut found = check_names(crd);
    found.extend(check_metadata(crd));
    found.extend(check_approval(crd));
    if let CrdScope::Other(scope) = &crd.spec.scope {
        let message = match scope.as_str() {
            "" => "the scope is missing".into(),
            scope => format!("`{scope}` is not a scope"),
        };
        let finding = Finding::new(&CRD_SCOPE_INVALID, message).path(spec("scope"));
        found.push(finding.help("set it to `Namespaced` or `Cluster`"));
    }
    if crd.spec.preserve_unknown_fields == Some(true) {
        let finding =
            Finding::new(&CRD_PRESERVES_UNKNOWN_FIELDS, "a new CRD cannot turn off pruning")
                .path(spec("preserveUnknownFields"))
                .help("set `x-kubernetes-preserve-unknown-fields: true` in the schema instead");
        found.push(finding);
    }
    found.extend(check_versions(crd));
    found
}

fn check_names(crd: &Crd) -> Vec<Finding> {
    let (group, given_names, at) = (&crd.spec.group, &crd.spec.names, spec("names"));
    let mut found = Vec::new();
    let mut require = |path: FieldPath, what: &str, name: &str, check: names::Check| {
        let message = match check(name) {
            Ok(()) => return,
            Err(_) if name.is_empty() => format!("the {what} is missing"),
            Err(fault) => format!("the {what} `{name}` {fault}"),
        };
        found.push(Finding::new(&CRD_NAME_INVALID, message).path(path));
    };
    require(spec("group"), "group", group, |group| match names::dns_subdomain(group) {
        Ok(()) if !group.contains('.') => Err("must be a domain with a dot in it".into()),
        verdict => verdict,
    });
    require(at.key("plural"), "plural", &given_names.plural, names::dns1035_label);
    require(at.key("kind"), "kind", &given_names.kind, names::kind);
    if let Some(singular) = given(&given_names.singular) {
        require(at.key("singular"), "singular", singular, names::dns1035_label);
    }
    if given(&given_names.list_kind).is_some() || names::kind(&given_names.kind).is_ok() {
        require(at.key("listKind"), "list kind", &list_kind(given_names), names::kind);
    }
    for (path, name) in listed(&at, "shortNames", &given_names.short_names) {
        require(path, "short name", name, names::dns1035_label);
    }
    for (path, name) in listed(&at, "categories", &given_names.categories) {
        require(path, "category", name, names::dns1035_label);
    }
    let (name, wanted) = (crd.name(), format!("{}.{group}", given_names.plural));
    let name_path = FieldPath::root().key("metadata").key("name");
    if name != wanted {
        let message = format!("the name is `{name}`, and must be the plural and the group");
        let finding = Finding::new(&CRD_NAME_INVALID, message).path(name_path);
        found.push(finding.help(format!("name it `{wanted}`")));
    } else if let (Err(fault), true) = (names::dns_subdomain(name), found.is_empty()) {
        found.push(Finding::new(&CRD_NAME_INVALID, format!("the name {fault}")).path(name_path));
    }
    if list_kind(given_names) == given_names.kind {
        let finding = Finding::new(&CRD_NAME_INVALID, "the list kind is the same as the kind");
        found.push(finding.path(at.key("listKind")).help("leave it out"));
    }
    found
}

fn list_kind(names: &Names) -> String {
    given(&names.list_kind).map_or_else(|| format!("{}List", names.kind), str::to_owned)
}

fn check_metadata(crd: &Crd) -> impl Iterator<Item = Finding> {
    let mut metadata = serde_json::to_value(&crd.metadata).unwrap_or_default();
    // The name has a rule of its own, and the server drops the namespace of a CRD.
    (metadata["name"], metadata["namespace"]) = ("name".into(), "".into());
    (validate::metadata_faults(metadata).into_iter())
        .map(|finding| Finding { rule: &CRD_METADATA_INVALID, ..finding })
}

fn check_approval(crd: &Crd) -> Option<Finding> {
    let group = format!(".{}", crd.spec.group);
    let domain = [".k8s.io", ".kubernetes.io"].into_iter().find(|end| group.ends_with(end))?;
    let approval = crd.metadata.annotations.get(APPROVAL).map_or("", String::as_str);
    let is_url = Url::parse_request(approval).is_some_and(|url| !url.host.is_empty());
    let help = format!(
        "use a domain of your own, or set the annotation `{APPROVAL}` to a URL or to `unapproved, \
         REASON`"
    );
    (!is_url && !approval.starts_with("unapproved")).then(|| {
        Finding::new(&CRD_APPROVAL_MISSING, format!("groups under {} need approval", &domain[1..]))
            .path(FieldPath::root().key("metadata").key("annotations").key(APPROVAL))
            .help(help)
    })
}

fn check_versions(crd: &Crd) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut refuse = |path, message: String| {
        found.push(Finding::new(&CRD_VERSIONS_INVALID, message).path(path));
    };
    let stored = crd.spec.versions.iter().filter(|version| version.storage).count();
    if stored != 1 {
        refuse(
            spec("versions"),
            format!("exactly one version needs `storage: true`, and {stored} have it"),
        );
    }
    for (index, (at, version)) in versions(crd).enumerate() {
        let name = &version.name;
        if let Err(fault) = names::dns1035_label(name) {
            refuse(at.key("name"), format!("the version name `{name}` {fault}"));
        } else if crd.spec.versions[..index].iter().any(|earlier| earlier.name == *name) {
            refuse(at.key("name"), format!("two versions are named {name}"));
        }
        if version.root().is_none() {
            refuse(at.key("schema"), format!("version {name} needs a `schema.openAPIV3Schema`"));
        }
        if let Some(fault) = deprecation_fault(version) {
            refuse(
                at.key("deprecationWarning"),
                format!("the deprecation warning of {name} {fault}"),
            );
        }
    }
    found
}

fn deprecation_fault(version: &Version) -> Option<&'static str> {
    let warning = version.deprecation_warning.as_ref()?;
    let is_unprintable = |c: char| {
        c.is_control()
            || (c.is_whitespace() && c != ' ')
            || matches!(c, '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{FEFF}')
    };
    if !version.deprecated {
        Some("needs `deprecated: true`")
    } else if !(1..=256).contains(&warning.len()) {
        Some("must be from 1 to 256 bytes long")
    } else {
        warning.contains(is_unprintable).then_some("must be one line of printable characters")
    }
}

/// For CRDs that are installed together: each name that an earlier one holds, with the index of
/// the CRD that comes too late.
pub fn taken_names<'a>(crds: impl IntoIterator<Item = &'a Crd>) -> Vec<(usize, Finding)> {
    let (mut holders, mut found) = (HashMap::new(), Vec::new());
    for (index, crd) in crds.into_iter().enumerate() {
        let names = &crd.spec.names;
        let singular =
            given(&names.singular).map_or_else(|| names.kind.to_lowercase(), str::to_owned);
        let kinds = [("kind", names.kind.clone()), ("listKind", list_kind(names))];
        let resources = [("plural", names.plural.clone()), ("singular", singular)];
        let short = names.short_names.iter().map(|name| ("shortNames", name.clone()));
        let mut taken = None;
        for (key, name) in kinds.into_iter().chain(resources).chain(short) {
            let claim = (&crd.spec.group, matches!(key, "kind" | "listKind"), name.clone());
            let holder = *holders.entry(claim).or_insert(crd.name());
            if holder != crd.name() {
                let finding = Finding::new(
                    &CRD_NAME_TAKEN,
                    format!("{holder} already has the name `{name}`"),
                );
                taken.get_or_insert(finding.crd(crd.name()).path(spec("names").key(key)));
            }
        }
        found.extend(taken.map(|finding| (index, finding.help("rename one of the two"))));
    }
    found
}
