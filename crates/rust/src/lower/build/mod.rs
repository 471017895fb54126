//! Turns the tree into a schema, from the leaves up. `Builder::node` lists the steps for one node.

mod agreement;
mod checks;
mod defaults;
mod keywords;
mod kube;
mod markers;
mod objects;
mod unbounded;
mod unify;
mod unify_objects;
mod unions;

use crdsmith_core::model::{CelRule, ListType, Schema, SchemaType};
use crdsmith_core::path::{FieldPath, Segment};

use self::agreement::IntegerRange;
pub use self::kube::unknown_release as unknown_kube_release;
use self::objects::SharedFields;
use self::unbounded::Unbounded;
use super::Improvement::{
    Aliases, FreeFormValues, OptionalEnums, QuantityPattern, SkippedNulls, StructuralEnums,
    StructuralTypes, WrittenFields,
};
use super::branches::take_junctors;
use super::doc::Doc;
use super::marker::Effect;
use super::origins::Origins;
use super::report::{Fault, Report};
use super::rules::{
    ENUM_WRITES_NULL, FLOAT_FORBIDDEN, TYPE_RECURSIVE, TYPE_UNCHECKED, TYPE_UNSUPPORTED,
};
use super::tree::{Keywords, Layer, Node, PRESERVE, Role, Shape, Site};
use super::{Options, draft7};

const STORE_UNCHECKED: &str = "mark the field `+kubebuilder:validation:Schemaless` and \
                               `+kubebuilder:pruning:PreserveUnknownFields`";
const ACKNOWLEDGE: &str = "if that is intended, add `+kubebuilder:pruning:PreserveUnknownFields`";

pub fn schema(tree: Node, options: Options, report: &mut Report) -> (Schema, Origins) {
    let mut builder = Builder {
        options,
        report,
        origins: Origins::default(),
        path: FieldPath::root(),
        in_kubernetes_type: false,
        unbounded: Vec::new(),
        shared: SharedFields::new(),
    };
    let schema = builder.node(tree);
    builder.report_unbounded();
    (schema, builder.origins)
}

struct Builder<'a> {
    options: Options,
    report: &'a mut Report,
    /// Of the node at `path`.
    origins: Origins,
    path: FieldPath,
    /// The user cannot change what is being built.
    in_kubernetes_type: bool,
    unbounded: Vec<Unbounded>,
    shared: SharedFields,
}

/// What the steps for one node share.
struct Context {
    site: Site,
    /// The author has said that the value is not fully checked, or checks it in another way.
    acknowledged: bool,
    has_rules: bool,
    /// Rules on the node that its fields ask for.
    field_rules: Vec<CelRule>,
    /// The keywords that markers have set so far.
    marked: Keywords,
    /// Its type's schema was discarded or has no parts.
    is_leaf: bool,
    is_wrapped: bool,
    /// Its type is declared somewhere, unlike `i32` or a list.
    is_named: bool,
    is_kubernetes: bool,
    range: Option<IntegerRange>,
}

impl Builder<'_> {
    fn node(&mut self, mut node: Node) -> Schema {
        let mut context = Context {
            site: node.site(),
            acknowledged: is_acknowledged(&node),
            has_rules: node.markers().any(|marker| marker.effect() == Effect::Rule)
                || node.keyword("x-kubernetes-validations").is_some(),
            field_rules: Vec::new(),
            marked: Keywords::new(),
            is_leaf: matches!(node.shape, Shape::Leaf),
            is_wrapped: matches!(node.shape, Shape::Wrapped(_)),
            is_named: node.layers.iter().any(|layer| layer.role == Role::Type),
            is_kubernetes: node.kubernetes_type.is_some(),
            range: IntegerRange::of(&node),
        };
        if self.origins.own.is_none() && !self.in_kubernetes_type {
            self.origins.own.clone_from(&context.site.location);
        }
        hand_item_markers_down(&mut node);
        let was_in_kubernetes_type = self.in_kubernetes_type;
        self.in_kubernetes_type |= context.is_kubernetes;
        let mut schema = self.shape(&mut node, &mut context);
        self.in_kubernetes_type = was_in_kubernetes_type;
        self.drop_root_junctors(&mut schema, &context);
        self.apply_layers(&mut schema, &node, &mut context);
        if was_in_kubernetes_type {
            drop_absent_map_keys(&mut schema);
        }
        self.allow_null(&mut schema, &node, &context);
        self.refuse_floats(&schema, &context);
        self.note_unbounded(&node, &schema, &context);
        let narrowing = [SkippedNulls, OptionalEnums, QuantityPattern, StructuralTypes];
        if narrowing.into_iter().any(|improvement| self.options.has(improvement)) {
            defaults::normalize(&mut schema, context.marked.contains_key("default"));
        }
        if let Some(name) = node.kubernetes_type.take().filter(|_| self.options.exact) {
            schema.extra.insert("$comment".to_owned(), name.into());
        }
        if let Some(outermost) = node.layers.last() {
            self.apply_patches(&mut schema, outermost);
        }
        self.disagreements(&node, &schema, &context);
        schema
    }

    fn child(&mut self, step: Segment, node: Node) -> Schema {
        self.path.push(step);
        let parent = std::mem::take(&mut self.origins);
        let schema = self.node(node);
        let own = std::mem::replace(&mut self.origins, parent);
        self.origins.below.extend(self.path.pop().map(|step| (step, own.into())));
        schema
    }

    fn shape(&mut self, node: &mut Node, context: &mut Context) -> Schema {
        let (exact, is_structural) = (self.options.exact, self.options.has(StructuralTypes));
        match std::mem::take(&mut node.shape) {
            Shape::Leaf => Schema::default(),
            Shape::Any if self.options.has(FreeFormValues) => any_value(),
            Shape::Any => Schema::default(),
            Shape::Null if !is_structural => kube::null(),
            Shape::Null if exact => draft7::null(),
            Shape::Null => only_null(),
            Shape::Never if exact || !is_structural => {
                Schema { not: Some(Box::default()), ..Schema::default() }
            }
            Shape::Never => {
                let fault = Fault::new(&TYPE_UNSUPPORTED, "no value fits this type");
                self.note(context, fault.help("give it a variant, or add `#[serde(skip)]`"));
                any_value()
            }
            Shape::Repeat(name) => {
                let message = format!("`{name}` contains itself, so nothing below here is checked");
                self.loose(context, Fault::new(&TYPE_RECURSIVE, message).help(ACKNOWLEDGE));
                any_value()
            }
            Shape::Wrapped(mut inner) => {
                inner.acknowledged = context.acknowledged;
                Schema { any_of: vec![self.node(*inner), kube::null()], ..Schema::default() }
            }
            Shape::List(mut item) => {
                item.acknowledged = context.acknowledged;
                let items = Some(self.child(Segment::Items, *item).into());
                Schema { items, ..Schema::of_type(SchemaType::Array) }
            }
            Shape::Tuple(members) => self.tuple(members, context),
            Shape::Object(object) => {
                let mut schema = self.object(object, node.keyword(PRESERVE).is_some(), context);
                schema.schema_type.take_if(|_| !is_structural && node.keyword("type").is_none());
                schema
            }
            Shape::Union(union) => self.union(union, context),
        }
    }

    fn apply_layers(&mut self, schema: &mut Schema, node: &Node, context: &mut Context) {
        let layers = &node.layers;
        let is_type = |layer: &Layer| matches!(layer.role, Role::Type | Role::Kind);
        let outermost_type = layers.iter().rposition(is_type).unwrap_or_default();
        for (at, layer) in layers.iter().enumerate() {
            let is_outermost = at + 1 == layers.len();
            self.apply_keywords(schema, layer, context);
            if at == 0 {
                self.rewrite_as_kube(schema, node, context);
            }
            self.apply_doc(schema, layer, is_outermost, context);
            if at == outermost_type {
                schema.validations.splice(..0, context.field_rules.drain(..));
            }
            if !is_outermost {
                self.apply_patches(schema, layer);
            }
        }
    }

    fn drop_root_junctors(&mut self, schema: &mut Schema, context: &Context) {
        let makes_junctors = self.options.has(StructuralEnums) || self.options.has(Aliases);
        if makes_junctors
            && self.options.plain_root
            && self.path.is_root()
            && take_junctors(schema).is_some()
        {
            let message =
                "with the status subresource, the root cannot say which fields go together";
            let help = "move the enum or alias into `spec`, or add an `XValidation` marker";
            self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
        }
    }

    fn allow_null(&mut self, schema: &mut Schema, node: &Node, context: &Context) {
        if context.marked.contains_key("nullable") && !node.reads_null {
            let fault =
                Fault::new(&TYPE_UNCHECKED, "`+nullable` lets in a null that serde refuses");
            self.loose(context, fault.help("make the field an `Option`"));
        }
        if self.options.exact {
            schema.nullable |= node.reads_null;
        } else if node.writes_null && !schema.enum_values.is_empty() {
            let (value, help) = match node.skips_none {
                // The server hands out no such null, and the marker asks for this very schema.
                true if context.marked.contains_key("nullable") => return,
                true => ("Some(None)", "use a single `Option`"),
                false if self.path.last_key().is_none() => ("None", "remove the `Option`"),
                false => ("None", "add `#[serde(skip_serializing_if = \"Option::is_none\")]`"),
            };
            let message =
                format!("serde writes `{value}` as null, which the server refuses for an enum");
            self.note(context, Fault::new(&ENUM_WRITES_NULL, message).help(help));
        } else if self.options.has(WrittenFields) {
            schema.nullable |= node.writes_null;
        }
    }

    fn refuse_floats(&mut self, schema: &Schema, context: &Context) {
        let is_float = context.is_leaf && schema.is(SchemaType::Number);
        if is_float && !self.options.floats && !context.marked.contains_key("type") {
            let fault = Fault::new(&FLOAT_FORBIDDEN, "this is a float");
            let help = "use an integer, a string or a Quantity, or set `allowDangerousTypes: true`";
            self.note(context, fault.help(help));
        }
    }

    /// Reports something about the node that is being built.
    fn note(&mut self, context: &Context, fault: Fault) {
        self.report.add_at(&context.site, Some(&self.path), fault);
    }

    /// Reports that a CRD checks less than the type does, unless the author knows.
    fn loose(&mut self, context: &Context, fault: Fault) {
        if !context.acknowledged && !self.options.exact {
            self.note(context, fault);
        }
    }
}

fn is_acknowledged(node: &Node) -> bool {
    node.acknowledged
        || node.markers().any(|marker| marker.sets(PRESERVE) || marker.effect() == Effect::Patch)
}

/// Makes each `items:` marker a marker of the items.
fn hand_item_markers_down(node: &mut Node) {
    let Shape::List(item) = &mut node.shape else { return };
    for layer in &mut node.layers {
        if matches!(layer.role, Role::Field | Role::Type | Role::Kind | Role::Unknown) {
            let markers: Vec<_> = layer.doc.markers.extract_if(.., |it| it.on_items).collect();
            if !markers.is_empty() {
                let doc = Doc { markers, ..Doc::default() };
                item.layers.push(Layer { doc, ..Layer::new(Role::Items, layer.site.clone()) });
            }
        }
    }
}

fn any_value() -> Schema {
    Schema { preserve_unknown_fields: Some(true), ..Schema::default() }
}

/// There is no null type, but the server tries no junctor on a null.
fn only_null() -> Schema {
    Schema { nullable: true, not: Some(Box::default()), ..Schema::of_type(SchemaType::Object) }
}

fn is_number(ty: &SchemaType) -> bool {
    matches!(ty, SchemaType::Integer | SchemaType::Number)
}

/// A later Kubernetes release may have added a field to a list's keys. Where a type repeats, the
/// items have no fields at all.
fn drop_absent_map_keys(list: &mut Schema) {
    let mut keys = std::mem::take(&mut list.list_map_keys);
    keys.retain(|key| list.item_schema().is_none_or(|item| item.properties.contains_key(key)));
    list.list_type.take_if(|ty| *ty == ListType::Map && keys.is_empty());
    list.list_map_keys = keys;
}
