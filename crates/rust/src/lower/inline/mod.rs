//! Inlines schemars' references, and ties each node to its declarations.

mod declarations;
mod disagreements;
mod ineffective;
mod keywords;
mod known_types;
mod kube;
mod layers;
mod members;
mod objects;
mod reconcile;
mod reuse;
mod sets;
mod shapes;
mod variants;

use std::collections::BTreeSet;

use crdsmith_core::limits;
use serde_json::{Value, json};

use self::declarations::{Content, Trail, is_wrapper};
use self::keywords::{
    allows_null, constrains, is_object, non_null_branch, take_null, take_structure, unwrap_option,
};
use self::layers::{Inferred, layer, layers};
use self::members::Members;
use self::reconcile::Reconciler;
use self::reuse::{Inlined, Use};
use super::Improvement;
use super::Options;
use super::marker::Effect;
use super::report::{Fault, Report};
use super::rules::TYPE_TOO_LARGE;
use super::tree::{Cure, Disagreement, Keywords, Layer, Node, Role, Shape, Site, StatedNull};
use crate::raw::{Definitions, OPTIONAL, RawSchema, RawType, definition_name, is_kubernetes};
use crate::syntax::{Index, Type};

/// Each level of a schema is two levels of YAML, below those of the envelope.
const DEEPEST: usize = limits::NESTING / 2 - 8;

/// What the type reads and writes, as one tree.
pub fn tree(raw: &RawType, index: &Index, options: Options, report: &mut Report) -> Option<Node> {
    let written = raw.written();
    let differing = reuse::differing(&raw.deserialize, &written);
    let mut known = Inlined::new();
    let mut read = |schema: &RawSchema, given: Option<&Value>| {
        let inlined = options.kube.map(|_| kube::root(schema, given, options));
        let mut reader = Reader {
            raw: schema,
            index,
            options,
            definitions: known_types::restored(&schema.definitions, options),
            open: Vec::new(),
            nodes: 0,
            depth: 0,
            overflow: None,
            deepest: 0,
            repeats: 0,
            differing: &differing,
            differences: 0,
            inlined: std::mem::take(&mut known),
        };
        let ty = raw.item.map(|id| Type::Item(id, Vec::new()));
        let trail = Trail::of_type(ty.as_ref());
        let mut named = trail.clone();
        named.enter(index);
        let site = named.declarations.pop().map(|declaration| declaration.site);
        let site = site.unwrap_or_else(|| Site { name: raw.path.clone(), location: None });
        let node = reader.node(inlined.as_ref().unwrap_or(&schema.root), trail, &site, Role::Type);
        known = reuse::alike_both_ways(reader.inlined);
        let Some(message) = reader.overflow else { return Some(node) };
        let help = "mark a field on the way `+kubebuilder:validation:Schemaless` and \
                    `+kubebuilder:pruning:PreserveUnknownFields`";
        report.add(&site, Fault::new(&TYPE_TOO_LARGE, message).help(help));
        None
    };
    let mut node = read(&raw.deserialize, raw.inlined.as_ref())?;
    let as_written = read(&written, None)?;
    Reconciler::new(options.has(Improvement::WrittenFields)).node(&mut node, &as_written);
    Some(node)
}

struct Reader<'a> {
    raw: &'a RawSchema,
    index: &'a Index,
    options: Options,
    /// The definitions of Kubernetes' types, which replace those of `raw`.
    definitions: Definitions,
    /// The definitions that are being inlined.
    open: Vec<String>,
    nodes: usize,
    depth: usize,
    /// Which limit was passed, and where.
    overflow: Option<String>,
    /// The greatest `depth` of a node in the innermost definition that is open.
    deepest: usize,
    /// How often a type was met inside itself.
    repeats: usize,
    /// The definitions that are not written as they are read, and how often one was met.
    differing: &'a BTreeSet<&'a str>,
    differences: usize,
    inlined: Inlined,
}

impl<'a> Reader<'a> {
    /// Reads one schema. `site` and `role` stand in where `trail` has no declaration.
    fn node(&mut self, raw: &Value, trail: Trail<'a>, site: &Site, role: Role) -> Node {
        self.nodes += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.overflow.is_none() && !is_within_limits(self.nodes, self.depth) {
            let message = match self.nodes > limits::SCHEMA_NODES {
                true => format!("the schema passes {} nodes", limits::SCHEMA_NODES),
                false => "the schema nests too deeply".to_owned(),
            };
            self.overflow = Some(format!("{message}, in `{}`", site.name));
        }
        if self.overflow.is_some() {
            return Node::default();
        }
        let mut keywords = match raw {
            Value::Object(keywords) => keywords.clone(),
            Value::Bool(false) => Keywords::from_iter([("not".to_owned(), json!({}))]),
            _ => Keywords::new(),
        };
        let sorter = sets::Sorter {
            definitions: &self.raw.definitions,
            index: self.index,
            keeps_sorted_sets: self.options.kube.is_some(),
        };
        sorter.sort_samples(&mut keywords, raw, &trail);
        let (is_optional, open) = (keywords.remove(OPTIONAL).is_some(), self.open.len());
        self.depth += 1;
        let mut node = self.declared_node(keywords, trail, site, role);
        self.depth -= 1;
        node.reads_null |= is_optional;
        let inlined = self.open.drain(open..).find(|name| is_kubernetes(name));
        node.kubernetes_type = node.kubernetes_type.or(inlined);
        node
    }

    fn declared_node(
        &mut self,
        mut keywords: Keywords,
        mut trail: Trail<'a>,
        site: &Site,
        role: Role,
    ) -> Node {
        let wrapped = self.take_wrapped(&mut keywords);
        let reference = non_null_branch(&keywords).unwrap_or(&keywords).get("$ref");
        let target = reference.and_then(Value::as_str).map(definition_name);
        trail.unfold(self.index, |id| {
            let Some(name) = &target else { return wrapped.is_none() };
            let item = &self.index[id];
            let is_target =
                (self.raw.items.get(name)).map_or(name.starts_with(&item.name), |it| *it == id);
            is_wrapper(item) && !is_target
        });
        let is_enum = matches!(trail.content, Content::Variants(..)) && trail.options == 0;
        let is_option = !is_enum && unwrap_option(&mut keywords);
        let mut null = take_null(&mut keywords);
        null.in_type |= is_option;
        let reads_null = null.in_type || wrapped.is_some();
        self.open_inlined(&mut keywords, &mut trail);
        let site = trail.declarations.last().map_or(site, |it| &it.site).clone();
        let members = Members::of(&trail, self.index);
        if self.options.has(Improvement::KubernetesTypes) {
            known_types::restore_flattened(&members.foreign, &mut keywords);
            known_types::restore_bytes(&trail, &mut keywords);
        }

        let mut found = ineffective::attributes(&trail.declarations, &keywords);
        found.extend(disagreements::duration(&trail, &keywords, &site));

        let mut structure = take_structure(&mut keywords);
        let is_any = structure.is_empty() && !keywords.keys().any(|key| constrains(key));
        let unusable = kube::unusable(&keywords, &structure, self.options);
        let inferred = Inferred {
            keywords,
            site: &site,
            role: if target.is_some() && role == Role::Unknown { Role::Field } else { role },
            verbatim: self.open.last().is_some_and(|name| is_kubernetes(name)),
            may_be_borrowed: members.lends_description,
            keeps_prose: !self.options.has(Improvement::Descriptions),
        };
        let mut own = layers(&trail.declarations, inferred);
        if let Some(at) = own.iter().rposition(|layer| layer.doc.has(Effect::Schemaless)) {
            let kept = ["default", "description"].map(|key| own[0].keywords.remove_entry(key));
            let mut layers = own.split_off(at);
            layers[0].keywords = kept.into_iter().flatten().collect();
            let null = StatedNull { in_type: reads_null, in_enum: false };
            return Node { layers, reads_null, null, ..Node::default() };
        }

        let mut node = match (structure.remove("$ref").as_ref().and_then(Value::as_str), wrapped) {
            (_, Some(inner)) => {
                let trail = Trail { declarations: Vec::new(), options: 0, ..trail.clone() };
                Node::of(Shape::Wrapped(Box::new(self.node(&inner, trail, &site, Role::Type))))
            }
            (Some(reference), _) => {
                let named = self.definition(&definition_name(reference), &trail, &site);
                self.beside_reference(named, structure, &site)
            }
            _ if is_any => {
                null.in_type |= self.options.has(Improvement::FreeFormValues);
                Node { reads_null: true, ..Node::of(Shape::Any) }
            }
            _ => self.shape(structure, &mut own[0].keywords, &trail, &members, &site),
        };
        node.reads_null |= reads_null;
        node.null = StatedNull { in_type: null.in_type || node.null.in_type, ..null };
        let at_site = |fault| Disagreement { site: site.clone(), fault, cure: Cure::Nothing };
        node.disagreements.extend(found.into_iter().chain(unusable.map(at_site)));
        for declaration in trail.declarations.iter().chain(&members.silent) {
            node.disagreements.extend(disagreements::of(declaration, self.index));
        }
        let declared = own.split_off(1);
        node.layers.extend(own.into_iter().chain(members.silent.iter().map(layer)).chain(declared));
        node
    }

    fn definition(&mut self, name: &str, used: &Trail<'a>, site: &Site) -> Node {
        let Some(raw) = self.definitions.get(name).or(self.raw.definitions.get(name)).cloned()
        else {
            return Node::of(Shape::Never);
        };
        if self.open.iter().any(|open| open == name) {
            self.repeats += 1;
            let mut node = Node::of(Shape::Repeat(name.to_owned()));
            let mut repeated = Layer::new(Role::Type, site.clone());
            let is_object = is_object(&raw) && !self.options.exact;
            repeated.keywords.extend(is_object.then(|| ("type".to_owned(), json!("object"))));
            node.layers.push(repeated);
            node.reads_null = allows_null(&raw);
            return node;
        }
        let ty = match (&used.content, self.raw.items.get(name)) {
            (Content::Type(ty @ Type::Item(id, _)), known) if known.is_none_or(|it| it == id) => {
                Some(ty.clone())
            }
            // Its arguments are out of sight, and need not be the defaults.
            (_, known) => {
                known.map(|id| Type::Item(*id, vec![Type::Unknown; self.index[*id].defaults.len()]))
            }
        };
        let mut trail = Trail::of_type(ty.as_ref());
        trail.enter(self.index);
        let is_kubernetes = is_kubernetes(name);
        let short = if is_kubernetes { name.rsplit('.').next().unwrap_or(name) } else { name };
        let site = Site { name: short.to_owned(), location: site.location.clone() };
        let location = site.location.clone().filter(|_| trail.declarations.is_empty());
        self.once(Use { definition: name.to_owned(), ty, location }, |reader| {
            reader.open.push(name.to_owned());
            let mut node = reader.node(&raw, trail, &site, Role::Type);
            reader.open.pop();
            if is_kubernetes {
                node.kubernetes_type = Some(name.to_owned());
            }
            node
        })
    }
}

fn is_within_limits(nodes: usize, depth: usize) -> bool {
    nodes <= limits::SCHEMA_NODES && depth <= 2 * DEEPEST
}
