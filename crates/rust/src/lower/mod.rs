//! From schemars' output to a CRD, or to plain JSON Schema. Nothing here does I/O.
//!
//! The passes, in order:
//!
//! 1. `inline` replaces references, completes Kubernetes' types, gives each declaration its doc
//!    comment back and widens what the type reads by what it writes. The result is a `tree`.
//! 2. `root` takes the kind's markers out of that tree, and adds the fields of every object.
//! 3. `envelope` turns those markers and the kube derive's attributes into a CRD.
//! 4. `build` turns the tree into a schema, from the leaves up.
//! 5. `draft7` respells that schema for tools other than the API server.
//!
//! `profile: kube` runs the same passes with their improvements switched off in `Options`. It reads
//! schemars' inlined schema, and `build::kube` stands in for the steps that are off.

mod branches;
mod build;
mod doc;
mod draft7;
mod envelope;
mod inline;
pub mod marker;
mod options;
mod origins;
mod patch;
mod plural;
mod profile;
mod remedy;
mod report;
mod root;
pub mod rules;
mod tree;
mod unread;

use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::model::Crd;
use serde_json::Value;

pub use self::doc::read_doc;
pub use self::draft7::respelled;
use self::options::Options;
pub use self::options::{Releases, Settings};
pub use self::origins::Origins;
pub use self::profile::{ControllerGen, Improvement, Profile};
use self::report::Report;
pub use self::unread::unread_markers;
use crate::raw::RawType;
use crate::syntax::Index;

/// One root type as a CRD.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// It has one version. Its `storage` is also true for a kube derive that does not mention it.
    pub crd: Crd,
    /// The type says in so many words that it is the storage version.
    pub claims_storage: bool,
    pub origins: Origins,
}

/// The CRD of one root type. There is none after an error, or when the version is to be skipped.
pub fn crd(raw: &RawType, index: &Index, settings: &Settings) -> (Option<Lowered>, Vec<Finding>) {
    let lower = |options| {
        let mut report = Report::default();
        (lower_crd(raw, index, options, &mut report), report.findings)
    };
    let options = Options::for_crd(raw, settings);
    let mut outcome = lower(options);
    if options.kube.is_some() {
        remedy::advise(&mut outcome, options, lower);
    }
    let (lowered, mut findings) = outcome;
    if let Some(Lowered { crd, .. }) = &lowered {
        // A bad marker is the same fault in every kind that uses its type.
        let is_about_schema =
            |finding: &&mut Finding| !rules::ABOUT_MARKERS.contains(&finding.rule);
        for finding in findings.iter_mut().filter(is_about_schema) {
            finding.crd = Some(crd.name().to_owned());
            finding.version = crd.spec.versions.first().map(|version| version.name.clone());
        }
    }
    findings.extend(options.kube.and_then(build::unknown_kube_release));
    (lowered.filter(|_| !has_errors(&findings)), findings)
}

fn lower_crd(
    raw: &RawType,
    index: &Index,
    mut options: Options,
    report: &mut Report,
) -> Option<Lowered> {
    let mut tree = inline::tree(raw, index, options, report)?;
    let markers = root::prepare(&mut tree, raw.envelope.is_some(), options, report)?;
    let item = raw.item.map(|id| &index[id]);
    let envelope = envelope::Envelope::new(raw, item, &tree.site(), &markers, report);
    if markers.skips() {
        return None;
    }
    options.optional_by_default = markers.makes_fields_optional();
    options.plain_root = envelope.as_ref().is_some_and(|envelope| envelope.has_status());
    let (schema, origins) = build::schema(tree, options, report);
    let envelope = envelope?;
    let claims_storage = envelope.claims_storage;
    Some(Lowered {
        crd: envelope.around(schema, &markers, options, report),
        claims_storage,
        origins,
    })
}

/// Plain JSON Schema, draft-07, for any type. Nothing is a reference, and each Kubernetes type has
/// its name in `$comment`.
pub fn json_schema(raw: &RawType, index: &Index) -> (Option<Value>, Vec<Finding>) {
    let options = Options::for_json_schema();
    let mut report = Report::default();
    let tree = inline::tree(raw, index, options, &mut report);
    let schema = tree.map(|tree| draft7::document(build::schema(tree, options, &mut report).0));
    (schema.filter(|_| !has_errors(&report.findings)), report.findings)
}
