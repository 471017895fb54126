//! Finds the integers for which the server stores more than the type holds.

use std::collections::BTreeSet;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;

use super::{Builder, Context};
use crate::lower::Improvement;
use crate::lower::report::Fault;
use crate::lower::rules::INTEGER_UNBOUNDED;
use crate::lower::tree::{Node, Site};

/// From this release of Kubernetes, the format `int32` bounds a number.
const CHECKS_INT32: u32 = 36;

const LISTED: usize = 5;

pub struct Unbounded {
    site: Site,
    path: FieldPath,
    /// The setting that bounds every number of its type, if there is one.
    setting: Option<&'static str>,
}

impl Builder<'_> {
    pub(super) fn note_unbounded(&mut self, node: &Node, schema: &Schema, context: &Context) {
        let (is_narrow, setting) = match node.keyword("format").and_then(|format| format.as_str()) {
            Some("int32") => (
                !self.options.releases.server.at_least(CHECKS_INT32),
                Some("`kubeVersion: \"1.36\"` settles each `i32`, once all clusters are that new"),
            ),
            Some("uint32") => (
                true,
                (!self.options.has(Improvement::IntegerBounds))
                    .then_some("the source's `improvements: [integer-bounds]` settles each `u32`"),
            ),
            _ => {
                (node.kubernetes_type.as_ref().is_some_and(|it| it.ends_with(".IntOrString")), None)
            }
        };
        let all = || schema.all_of.iter().chain([schema]);
        let is_bounded = all().any(|it| !it.enum_values.is_empty())
            || (all().any(|it| it.minimum.is_some()) && all().any(|it| it.maximum.is_some()));
        let is_excused = self.options.exact || context.acknowledged || context.has_rules;
        let is_new = || self.unbounded.iter().all(|known| known.site.name != context.site.name);
        if is_narrow && !is_bounded && !is_excused && !self.in_kubernetes_type && is_new() {
            let (site, path) = (context.site.clone(), self.path.clone());
            self.unbounded.push(Unbounded { site, path, setting });
        }
    }

    /// One warning for the whole kind, since most kinds have many such fields.
    pub(super) fn report_unbounded(&mut self) {
        let Some((first, others)) = self.unbounded.split_first() else { return };
        let mut message =
            "the server stores numbers beyond 32 bits here, which serde cannot read".to_owned();
        let mut names: Vec<_> =
            others.iter().take(LISTED).map(|it| format!("`{}`", it.site.name)).collect();
        names.extend((others.len() > LISTED).then(|| count(others.len() - LISTED, "more field")));
        if !names.is_empty() {
            message += &format!("; likewise {}", names.join(", "));
        }
        let markers = "add `+kubebuilder:validation:Minimum` and `Maximum`, with `items:` before \
                       them on a list, or `minimum` and `maximum` to a schema written by hand";
        let settings: BTreeSet<_> = self.unbounded.iter().filter_map(|it| it.setting).collect();
        let help = Vec::from_iter([markers].into_iter().chain(settings)).join("; ");
        let fault = Fault::new(&INTEGER_UNBOUNDED, message).help(help);
        self.report.add_at(&first.site, Some(&first.path), fault);
    }
}
