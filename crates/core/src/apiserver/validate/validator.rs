//! One CRD's verdict on an object.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;

use super::endpoint::{Endpoint, Prepared, Write};
use super::rules::{OBJECT_VERSION_DEPRECATED, OBJECT_VERSION_UNSERVED};
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Crd, Schema, Version, version_of};
use crate::path::FieldPath;
use crate::secret;

/// What the server would say to a write, and what it would keep.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// Each has the CRD, the version and an exact path. An unknown field is an error, as it is to
    /// kubectl. What ratcheting forgives is a warning.
    pub findings: Vec<Finding>,
    /// The object as a read would return it, had the write gone through: pruned and defaulted, but
    /// without the metadata that the server adds.
    pub stored: Value,
}

/// Judges objects of one kind. A version's patterns and rules are compiled on first use.
pub struct Validator<'a> {
    crd: Cow<'a, Crd>,
    release: KubeVersion,
    versions: Vec<OnceLock<Prepared>>,
}

impl<'a> Validator<'a> {
    pub fn new(crd: &'a Crd, release: KubeVersion) -> Self {
        Self::of(Cow::Borrowed(crd), release)
    }

    /// Judges whole objects of one version, status included, whether or not it is served.
    pub fn of_version(crd: &Crd, version: &Version, release: KubeVersion) -> Self {
        let mut only = Crd { metadata: crd.metadata.clone(), ..Crd::default() };
        let (spec, version) = (&mut only.spec, version.clone());
        (spec.group, spec.names) = (crd.spec.group.clone(), crd.spec.names.clone());
        spec.scope = crd.spec.scope.clone();
        spec.versions = vec![Version { served: true, subresources: None, ..version }];
        Self::of(Cow::Owned(only), release)
    }

    pub(super) fn of(mut crd: Cow<'a, Crd>, release: KubeVersion) -> Self {
        // Without a schema the CRD would not install; there is nothing to hold objects to.
        let anything = || Schema { preserve_unknown_fields: Some(true), ..Schema::default() };
        if crd.spec.versions.iter().any(|version| version.root().is_none()) {
            for version in &mut crd.to_mut().spec.versions {
                version.schema.get_or_insert_default().root.get_or_insert_with(anything);
            }
        }
        let versions = crd.spec.versions.iter().map(|_| OnceLock::new()).collect();
        Self { crd, release, versions }
    }

    pub fn crd(&self) -> &Crd {
        &self.crd
    }

    /// Judges a create, or with the `old` object an update, in the version that `object` names.
    /// As on the server, a status subresource makes this write ignore the status.
    pub fn judge(&self, object: &Value, old: Option<&Value>) -> Verdict {
        self.judge_write(object, old, Write::Object, false)
    }

    /// Judges a write to `/status`, which changes nothing else. Without `old`, the stored object
    /// is taken to be this one with no status yet. For a version that has no status subresource,
    /// this is `judge`.
    pub fn judge_status(&self, object: &Value, old: Option<&Value>) -> Verdict {
        self.judge_write(object, old, Write::Status, false)
    }

    /// Judges a server-side apply, to the object or to `/status`, by the manager that owns all of
    /// `old`.
    pub fn judge_apply(&self, object: &Value, old: Option<&Value>, to_status: bool) -> Verdict {
        self.judge_write(object, old, if to_status { Write::Status } else { Write::Object }, true)
    }

    fn judge_write(
        &self,
        object: &Value,
        old: Option<&Value>,
        write: Write,
        is_apply: bool,
    ) -> Verdict {
        let name = version_of(object);
        let mut verdict = match self.endpoint(name) {
            Some(endpoint) => endpoint.judge(object, old, write, is_apply),
            None => {
                let findings = vec![self.unserved(name)];
                Verdict { findings, stored: object.clone() }
            }
        };
        verdict.findings.extend(self.deprecation(name));
        let is_secret = !verdict.findings.is_empty() && secret::is_in(object);
        for finding in &mut verdict.findings {
            let texts = [&mut finding.message].into_iter().chain(&mut finding.help);
            for text in texts.filter(|_| is_secret) {
                *text = secret::mask_message(object, std::mem::take(text));
            }
            finding.crd = Some(self.crd.name().to_owned());
            finding.version = Some(name.to_owned());
        }
        verdict
    }

    fn endpoint(&self, name: &str) -> Option<Endpoint<'_>> {
        let (version, prepared) = (self.crd.spec.versions.iter().zip(&self.versions))
            .find(|(version, _)| version.served && version.name == name)?;
        let (crd, release, root) = (&self.crd, self.release, version.root()?);
        let prepared = prepared.get_or_init(|| Prepared::new(crd, root, release));
        Some(Endpoint { crd, version, root, release, prepared })
    }

    fn unserved(&self, name: &str) -> Finding {
        let state = if self.crd.version(name).is_some() { "does not serve" } else { "has no" };
        let served = self.crd.spec.versions.iter().filter(|version| version.served);
        let served: Vec<_> = served.map(|version| version.name.as_str()).collect();
        let help = match served.as_slice() {
            [] => "the CRD serves no version at all".into(),
            _ => format!("use {}", served.join(" or ")),
        };
        Finding::new(&OBJECT_VERSION_UNSERVED, format!("the CRD {state} version `{name}`"))
            .path(FieldPath::root().key("apiVersion"))
            .help(help)
    }

    fn deprecation(&self, name: &str) -> Option<Finding> {
        let version = self.crd.version(name).filter(|found| found.served && found.deprecated)?;
        let mut finding = Finding::new(&OBJECT_VERSION_DEPRECATED, format!("{name} is deprecated"));
        finding.help.clone_from(&version.deprecation_warning);
        Some(finding.path(FieldPath::root().key("apiVersion")))
    }
}
