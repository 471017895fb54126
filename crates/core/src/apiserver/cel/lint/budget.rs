//! Estimated costs against the server's two budgets, and which bounds would lower them.

use std::cmp::Reverse;

use crate::apiserver::cel::cost::{cost_drivers, estimate};
use crate::apiserver::cel::rules::{COST_EXCEEDED, TOTAL_COST_EXCEEDED};
use crate::apiserver::cel::shape::{REQUEST_BYTES, Shape, bound};
use crate::apiserver::cel::tree::Expr;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{Schema, SchemaType};
use crate::path::FieldPath;

const EXPRESSION_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;

/// How many of the costliest expressions a finding lists.
const LISTED: usize = 5;

const DECLARE_IDENTITY: &str = "; the server heeds a bound on `apiVersion`, `kind`, \
                                `metadata.name` or `metadata.generateName` only if the schema \
                                declares all four";

/// An expression and its place.
pub struct Charge<'a> {
    pub field: &'static str,
    pub expr: &'a Expr,
    pub shape: &'a Shape,
    pub version: KubeVersion,
    pub path: &'a FieldPath,
    /// The nodes above, from the root, if their sizes multiply the cost.
    pub ancestors: &'a [&'a Schema],
}

#[derive(Default)]
pub struct Budget {
    total: u64,
    /// Cost, place and advice.
    costliest: Vec<(u64, FieldPath, String)>,
}

impl Budget {
    pub fn spend(&mut self, charge: &Charge) -> Option<Finding> {
        let (each, occurrences) =
            (estimate(charge.expr, charge.shape, charge.version), charge.occurrences());
        let cost = each.saturating_mul(occurrences);
        self.total = self.total.saturating_add(cost);
        let is_listed = self.costliest.get(LISTED - 1).is_none_or(|(least, ..)| cost > *least);
        if is_listed && cost >= SCHEMA_LIMIT / 1000 {
            self.costliest.push((cost, charge.path.clone(), charge.advice()));
            self.costliest.sort_by_key(|(cost, ..)| Reverse(*cost));
            self.costliest.truncate(LISTED);
        }
        (cost > EXPRESSION_LIMIT).then(|| {
            let mut message = format!("the {} {}", charge.field, excess(cost, EXPRESSION_LIMIT));
            if occurrences > 1 && cost < u64::MAX {
                let (each, occurrences) = (grouped(each), grouped(occurrences));
                message += &format!(": {each} each time, up to {occurrences} times");
            }
            Finding::new(&COST_EXCEEDED, message).help(charge.advice()).with("cost", cost)
        })
    }

    pub fn total_finding(&self) -> Option<Finding> {
        (self.total > SCHEMA_LIMIT).then(|| {
            let line = |(cost, path, advice): &(u64, FieldPath, String)| {
                format!("{} at `{path}`: {advice}", grouped(*cost))
            };
            let message = format!("the sum of all rules {}", excess(self.total, SCHEMA_LIMIT));
            Finding::new(&TOTAL_COST_EXCEEDED, message)
                .path(FieldPath::root())
                .detail(self.costliest.iter().map(line).collect::<Vec<_>>().join("\n"))
                .help("lower the cost of the costliest rules first")
                .with("cost", self.total)
        })
    }
}

impl Charge<'_> {
    /// The lists and maps above, each with its depth, its keyword and its bound.
    fn containers(&self) -> impl Iterator<Item = (usize, &'static str, Option<u64>)> {
        self.ancestors.iter().enumerate().filter_map(|(depth, schema)| {
            if schema.is(SchemaType::Array) {
                return Some((depth, "maxItems", bound(schema.max_items)));
            }
            (schema.is(SchemaType::Object) && schema.additional_properties.is_some())
                .then(|| (depth, "maxProperties", bound(schema.max_properties)))
        })
    }

    fn occurrences(&self) -> u64 {
        (self
            .containers()
            .try_fold(1_u64, |product, (.., most)| Some(product.saturating_mul(most?))))
        .unwrap_or(REQUEST_BYTES / (self.shape.min_bytes + 1))
    }

    fn advice(&self) -> String {
        let Some(drivers) = cost_drivers(self.expr, self.shape, self.version) else {
            return "no bound helps, because the server cannot tell the size of a value in it, such \
                    as the result of `string()`, `.?` or `orValue()`; build messages with \
                    `format()`, and write `m['key']` for `m.key` and `__namespace__` for \
                    `namespace`".to_owned();
        };
        let above = self.containers().map(|(depth, keyword, most)| {
            (most.is_none(), keyword, FieldPath::from(&self.path.segments()[..depth]))
        });
        let declare = if drivers.iter().any(|shape| shape.implied) { DECLARE_IDENTITY } else { "" };
        let within = drivers.into_iter().filter_map(|shape| {
            let path = self.path.join(self.shape.path_to(shape)?.segments());
            Some((shape.unbounded, shape.bound_keyword()?, path))
        });
        let mut bounds: Vec<_> = above.chain(within).collect();
        bounds.sort_by(|(.., a), (.., b)| a.cmp(b));
        let (missing, present): (Vec<_>, Vec<_>) =
            bounds.into_iter().partition(|(unbounded, ..)| *unbounded);
        let listed = |bounds: &[(bool, &str, FieldPath)]| {
            let each = bounds.iter().map(|(_, keyword, path)| format!("{keyword} on `{path}`"));
            each.collect::<Vec<_>>().join(", ")
        };
        match (missing.is_empty(), present.is_empty()) {
            (false, _) => format!("set {}{declare}", listed(&missing)),
            (true, false) => format!("lower {}", listed(&present)),
            (true, true) => "simplify the expression".to_owned(),
        }
    }
}

fn excess(cost: u64, limit: u64) -> String {
    format!("has an estimated cost of {}, over the limit of {}", grouped(cost), grouped(limit))
}

fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1_000_000_000_000_001.. => "more than 10^15".to_owned(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
