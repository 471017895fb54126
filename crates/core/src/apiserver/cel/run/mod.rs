//! Running a schema's rules on an object.

mod evaluate;
mod judge;
mod operations;
mod walk;

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use self::judge::Judge;
pub use self::operations::evaluate_constant;
use self::walk::Past;
use super::compile::{Problem, Program, Scope, compile};
use super::field_path;
use super::shape::Shape;
use super::types::Type;
use crate::apiserver::ratchet;
use crate::finding::Finding;
use crate::kube_version::KubeVersion;
use crate::model::{CelRule, Schema};
use crate::path::{FieldPath, Segment};

/// The rules of one version's schema. Each is compiled once, when an object first meets it.
pub struct Rules {
    /// None if the schema has no rules.
    root: Option<Node>,
    version: KubeVersion,
}

/// A schema node with rules at or below it.
struct Node {
    shape: Arc<Shape>,
    entries: Vec<Entry>,
    children: Vec<(Segment, Node)>,
}

struct Entry {
    /// Its position in `x-kubernetes-validations`.
    index: usize,
    source: CelRule,
    /// Where failures are reported, relative to the rule.
    field_path: FieldPath,
    optional_old_self: bool,
    rule: OnceLock<Result<Program, Problem>>,
    message: OnceLock<Option<Program>>,
}

impl Rules {
    pub fn compile(root: &Schema, version: KubeVersion) -> Self {
        let node =
            has_rules(root).then(|| Node::of(root, &Shape::of(root, true, version), version));
        Self { root: node.flatten(), version }
    }

    /// Judges a pruned and defaulted object, as an update if there is an `old` one. `schema` is the
    /// one that the rules were compiled from.
    pub fn check(
        &self,
        schema: &Schema,
        object: &Value,
        old: Option<&Value>,
        ratchets: bool,
    ) -> Vec<Finding> {
        let Some(node) = &self.root else { return Vec::new() };
        Judge::new(self.version, ratchets).run(node, object, old.map(|old| Past { old, schema }))
    }

    /// The findings for the default of each of these nodes, at paths inside that default. As on the
    /// server, all of them share the budget of one object.
    pub fn check_defaults(&self, nodes: &[(FieldPath, &Schema)]) -> Vec<Vec<Finding>> {
        let mut judge = Judge::new(self.version, false);
        let found = nodes.iter().map(|(path, schema)| {
            let node = path.segments().iter().try_fold(self.root.as_ref()?, Node::child)?;
            Some(judge.run_default(node, schema))
        });
        found.map(Option::unwrap_or_default).collect()
    }
}

/// Whether there is a rule at or below the node.
pub fn has_rules(schema: &Schema) -> bool {
    let mut children = schema.child_schemas();
    !schema.validations.is_empty() || children.any(has_rules)
}

impl Node {
    /// Like the server, this leaves out what the parent's type lacks, such as most of `metadata`.
    fn of(schema: &Schema, shape: &Arc<Shape>, version: KubeVersion) -> Option<Self> {
        let entry = |(index, rule): (usize, &CelRule)| Entry {
            index,
            source: rule.clone(),
            field_path: (rule.field_path.as_ref())
                .and_then(|text| field_path::resolve(text, schema).ok())
                .unwrap_or_default(),
            optional_old_self: rule.optional_old_self == Some(true)
                && version.at_least(ratchet::SINCE),
            rule: OnceLock::new(),
            message: OnceLock::new(),
        };
        let entries: Vec<_> = schema.validations.iter().enumerate().map(entry).collect();
        let children: Vec<_> = (schema.children())
            .filter_map(|(segment, child)| {
                let node = Self::of(child, shape.child(&segment)?, version)?;
                Some((segment, node))
            })
            .collect();
        (!entries.is_empty() || !children.is_empty()).then(|| Self {
            shape: shape.clone(),
            entries,
            children,
        })
    }

    fn child(&self, segment: &Segment) -> Option<&Self> {
        self.children.iter().find(|(own, _)| own == segment).map(|(_, child)| child)
    }
}

impl Entry {
    /// A server runs stored rules one release before it takes them in a new CRD.
    fn compile(
        &self,
        source: &str,
        wanted: &Type,
        shape: &Arc<Shape>,
        version: KubeVersion,
    ) -> Result<Program, Problem> {
        let version = KubeVersion { minor: version.minor.saturating_add(1) };
        let scope = Scope { shape, optional_old_self: self.optional_old_self, version };
        compile(source, wanted, scope).map(|compiled| compiled.program)
    }

    fn rule(&self, shape: &Arc<Shape>, version: KubeVersion) -> &Result<Program, Problem> {
        self.rule.get_or_init(|| self.compile(&self.source.rule, &Type::Bool, shape, version))
    }

    fn message(&self, shape: &Arc<Shape>, version: KubeVersion) -> Option<&Program> {
        let source = self.source.message_expression.as_ref()?;
        self.message
            .get_or_init(|| self.compile(source, &Type::String, shape, version).ok())
            .as_ref()
    }
}
