//! Builds enums and tuples, and reports what a structural schema cannot say about them.

use crdsmith_core::model::{Items, Schema, SchemaType};
use crdsmith_core::path::Segment;

use super::unify::{self, Choice, Loss, Variants};
use super::{ACKNOWLEDGE, Builder, Context, STORE_UNCHECKED, any_value, kube, only_null};
use crate::lower::Improvement;
use crate::lower::draft7;
use crate::lower::report::Fault;
use crate::lower::rules::{TYPE_UNCHECKED, VARIANT_FIELD_CLASH, VARIANT_RULE_LOST};
use crate::lower::tree::{Node, Shape, Union, Variant};

impl Builder<'_> {
    pub(super) fn union(&mut self, union: Union, context: &Context) -> Schema {
        let mut choices = Vec::new();
        let hoists = !self.options.has(Improvement::StructuralEnums) && !union.has_aliases;
        // A variant is not the root, whatever its path: its parent drops the junctors.
        let plain_root = std::mem::take(&mut self.options.plain_root);
        for Variant { name, mut node } in union.variants {
            let is_null = matches!(node.shape, Shape::Null);
            (node.reads_null, node.writes_null) = (false, false);
            node.null.in_type &= hoists;
            node.acknowledged = context.acknowledged;
            let mut schema = self.node(node);
            if is_null {
                schema = Schema { description: schema.description, ..kube::null() };
            }
            choices.extend((hoists || !is_null).then_some(Choice { name, schema }));
        }
        self.options.plain_root = plain_root;
        if hoists {
            let mut schema = Schema::default();
            let junctor = if union.exclusive { &mut schema.one_of } else { &mut schema.any_of };
            junctor.extend(choices.into_iter().map(|choice| choice.schema));
            self.hoist(&mut schema, context);
            return schema;
        }
        let is_plain_string = |choice: &Choice| choice.schema.is(SchemaType::String);
        if choices.is_empty() {
            return if self.options.exact { draft7::null() } else { only_null() };
        } else if self.options.exact && choices.len() > 1 && !choices.iter().all(is_plain_string) {
            let any_of = choices.into_iter().map(|choice| choice.schema).collect();
            return Schema { any_of, ..Schema::default() };
        }
        let variants =
            Variants { exclusive: union.exclusive, internally_tagged: union.internally_tagged };
        // A variant's doc comment does not describe the enum.
        Schema { description: None, title: None, ..self.unify(choices, Some(variants), context) }
    }

    pub(super) fn tuple(&mut self, members: Vec<Node>, context: &Context) -> Schema {
        let members: Vec<Schema> =
            members.into_iter().map(|member| self.child(Segment::Items, member)).collect();
        let items = if self.options.exact {
            Items::Tuple(members)
        } else if members.is_empty() {
            any_value().into()
        } else {
            let uniform = members.iter().all(|member| unify::is_alike(member, &members[0]));
            if !uniform {
                let message =
                    "the members of a tuple share one schema, so none is checked by position";
                let help = format!("use a struct with named fields; {ACKNOWLEDGE}");
                self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
            }
            let choices = (members.into_iter().enumerate())
                .map(|(at, schema)| Choice { name: at.to_string(), schema });
            let mut losses = Vec::new();
            let item = unify::unify(choices.collect(), None, &mut losses);
            losses.retain(|loss| *loss != Loss::Untyped);
            self.report_losses(losses, context);
            item.into()
        };
        Schema { items: Some(items), ..Schema::of_type(SchemaType::Array) }
    }

    pub(super) fn unify(
        &mut self,
        choices: Vec<Choice>,
        variants: Option<Variants>,
        context: &Context,
    ) -> Schema {
        let mut losses = Vec::new();
        let schema = unify::unify(choices, variants, &mut losses);
        self.report_losses(losses, context);
        schema
    }

    fn report_losses(&mut self, losses: Vec<Loss>, context: &Context) {
        for loss in losses {
            match loss {
                Loss::Untyped => {
                    let message = "the variants are written as different JSON types, and a CRD \
                                   cannot refuse the remaining ones";
                    let help =
                        format!("use `#[serde(tag = \"type\")]` with named fields; {ACKNOWLEDGE}");
                    self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
                }
                Loss::MapValues => {
                    let message = "the values of a variant that is a map cannot be checked \
                                   beside the fields of the others";
                    let help = format!("give the map a field of its own; {ACKNOWLEDGE}");
                    self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
                }
                Loss::Rule(_) if self.options.exact => {}
                Loss::Rule(variant) => {
                    let message = format!(
                        "a CEL rule in `{variant}` is not enforced, since other variants share its place"
                    );
                    let help = "write every variant as an object, with field names of its own";
                    self.note(context, Fault::new(&VARIANT_RULE_LOST, message).help(help));
                }
                Loss::Clash { field, variants: [(a, a_type), (b, b_type)] } => {
                    let message = format!("`{field}` is {a_type} in `{a}`, but {b_type} in `{b}`");
                    let help = format!("rename one of them, or in one of them {STORE_UNCHECKED}");
                    self.note(context, Fault::new(&VARIANT_FIELD_CLASH, message).help(help));
                }
            }
        }
    }
}
