//! Finds the integers for which the server stores more than the type holds.

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;

use super::{Builder, Context};
use crate::lower::report::Fault;
use crate::lower::rules::INTEGER_UNBOUNDED;
use crate::lower::tree::{Node, Site};

/// From this release of Kubernetes, the format `int32` bounds a number.
const CHECKS_INT32: u32 = 36;

const LISTED: usize = 5;

pub struct Unbounded {
    site: Site,
    path: FieldPath,
}

impl Builder<'_> {
    pub(super) fn note_unbounded(&mut self, node: &Node, schema: &Schema, context: &Context) {
        let is_narrow = match node.keyword("format").and_then(|format| format.as_str()) {
            Some("int32") => !self.options.releases.server.at_least(CHECKS_INT32),
            Some("uint32") => true,
            _ => node.kubernetes_type.as_ref().is_some_and(|name| name.ends_with(".IntOrString")),
        };
        let all = || schema.all_of.iter().chain([schema]);
        let is_bounded = all().any(|it| !it.enum_values.is_empty())
            || (all().any(|it| it.minimum.is_some()) && all().any(|it| it.maximum.is_some()));
        let is_excused = self.options.exact || context.acknowledged || context.has_rules;
        let is_new = || self.unbounded.iter().all(|known| known.site.name != context.site.name);
        if is_narrow && !is_bounded && !is_excused && !self.in_kubernetes_type && is_new() {
            self.unbounded.push(Unbounded { site: context.site.clone(), path: self.path.clone() });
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
        let help = "give it `+kubebuilder:validation:Minimum` and `Maximum`, or make it an `i64`; \
                    the improvement `integer-bounds` gives each `u32` its maximum";
        let fault = Fault::new(&INTEGER_UNBOUNDED, message).help(help);
        self.report.add_at(&first.site, Some(&first.path), fault);
    }
}
