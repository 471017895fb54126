//! Makes each kind exact: lowers it as `generate` will, and patches whatever comes out otherwise.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::path::Segment;

use super::doc::Doc;
use super::patcher::{Parts, patch};
use super::prepare::Prepared;
use super::project::Source;
use super::types::{Body, Module, TypeId};
use super::{rules, trial};

/// Corrects the kind `root`, and reports what still differs afterwards.
pub fn correct(
    module: &mut Module,
    root: TypeId,
    (wanted, version): (&Prepared, usize),
    source: &Source,
) -> Vec<Finding> {
    let parts = |crd: &Crd, version| Parts::of(crd, version, wanted.keeps_descriptions, source);
    let mut round = || -> Result<Vec<Finding>, Vec<Finding>> {
        let got = lower_accepted(module, root, source)?;
        Ok(patch(module, root, parts(&got, 0), parts(&wanted.crd, version)))
    };
    match round() {
        // What differs after a round of patches is beyond them.
        Ok(patched) if !patched.is_empty() => round().unwrap_or_else(|refusals| refusals),
        Ok(findings) | Err(findings) => findings,
    }
}

/// Lowers the kind, after giving up each marker that is refused.
fn lower_accepted(module: &mut Module, root: TypeId, source: &Source) -> Result<Crd, Vec<Finding>> {
    loop {
        let (crd, mut errors) = trial::kind(module, root, source);
        errors.retain(Finding::is_error);
        if let (Some(crd), true) = (crd, errors.is_empty()) {
            return Ok(crd);
        }
        let mut progress = false;
        for error in &errors {
            let path = error.path.clone().unwrap_or_default();
            progress |= drop_markers(module, root, path.segments());
        }
        if !progress {
            let inexpressible = |error: Finding| {
                let message =
                    format!("`generate` will refuse the imported type: {}", error.message);
                let finding = Finding::new(&rules::NOT_CARRIED_OVER, message);
                Finding { path: error.path, ..finding.help("correct the CRD and import it again") }
            };
            return Err(errors.into_iter().map(inexpressible).collect());
        }
    }
}

/// Drops the markers that bear on the node at `path`, and says whether there were any.
fn drop_markers(module: &mut Module, root: TypeId, path: &[Segment]) -> bool {
    let Some((parent, at)) = field_at(module, root, path) else {
        return clear(&mut module.definitions[root].doc);
    };
    let Body::Struct { fields, .. } = &mut module.definitions[parent].body else { return false };
    let mut cleared = clear(&mut fields[at].doc);
    let held = fields[at].ty.own();
    for id in through_newtypes(module, held) {
        cleared |= clear(&mut module.definitions[id].doc);
    }
    cleared
}

/// The last field on `path`, as its struct and its place there.
fn field_at(module: &Module, root: TypeId, path: &[Segment]) -> Option<(TypeId, usize)> {
    let (mut found, mut inside) = (None, Some(root));
    for segment in path {
        let Segment::Key(key) = segment else { continue };
        let Some(parent) = inside else { break };
        let fields = module.definitions[parent].body.fields();
        let Some(at) = fields.iter().position(|field| field.key == *key) else { break };
        found = Some((parent, at));
        inside = through_newtypes(module, fields[at].ty.own()).pop();
    }
    found
}

/// `first`, then each type that a newtype holds.
fn through_newtypes(module: &Module, first: Option<TypeId>) -> Vec<TypeId> {
    let held = |id: &TypeId| match &module.definitions[*id].body {
        Body::Newtype(inner) => inner.own(),
        _ => None,
    };
    std::iter::successors(first, held).collect()
}

/// Leaves only the markers that no patch can stand in for, and says whether there were others.
fn clear(doc: &mut Doc) -> bool {
    const NEEDED: [&str; 3] = ["+groupName", "+versionName", "+kubebuilder:storageversion"];
    let before = doc.markers.len();
    doc.markers.retain(|marker| NEEDED.iter().any(|name| marker.starts_with(name)));
    doc.markers.len() < before
}
