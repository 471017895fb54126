//! Builds structs and maps: which fields are required, aliases, catch-alls and flattened parts.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use crdsmith_core::model::{AdditionalProperties, CelRule, Schema, SchemaType};
use crdsmith_core::path::Segment;

use super::agreement::replaced_zero;
use super::markers::{cel_name, rule};
use super::unify::Choice;
use super::{ACKNOWLEDGE, Builder, Context, STORE_UNCHECKED, kube};
use crate::lower::Improvement::{Aliases, FreeFormValues, StructuralEnums, StructuralTypes};
use crate::lower::branches::{add_checks, take_junctors};
use crate::lower::draft7;
use crate::lower::marker::{Effect, Marker};
use crate::lower::origins::Origins;
use crate::lower::report::Fault;
use crate::lower::rules::{DEFAULT_HIDDEN, MARKER_OVERRIDDEN, TYPE_UNCHECKED, TYPE_UNSUPPORTED};
use crate::lower::tree::{Field, Node, Object, Rest, Shape};

/// By their address, and by whether they lie in a Kubernetes type. The `Rc` keeps the address.
pub type SharedFields = HashMap<(*const Vec<Field>, bool), (Rc<Vec<Field>>, BuiltFields)>;

/// What its fields give an object.
#[derive(Clone)]
pub struct BuiltFields {
    schema: Schema,
    rules: Vec<CelRule>,
    origins: Vec<(Segment, Arc<Origins>)>,
}

impl Builder<'_> {
    /// `is_open` says that an attribute already preserves unknown fields.
    pub(super) fn object(
        &mut self,
        object: Object,
        is_open: bool,
        context: &mut Context,
    ) -> Schema {
        let Object { fields, rest, closed, also_required, parts } = object;
        let BuiltFields { mut schema, rules, origins } = self.fields(fields);
        schema.required.extend(also_required);
        context.field_rules.extend(rules);
        self.origins.below.extend(origins);
        // Draft-07 cannot close an object whose fields are spread over branches.
        let kube_closes = !self.options.has(StructuralTypes)
            && (schema.properties.is_empty() || self.options.kube < Some(kube::UNWRAPS_ENUMS));
        if closed && parts.is_empty() && (self.options.exact || kube_closes) {
            schema.additional_properties = Some(AdditionalProperties::Allowed(false));
        }
        let has_parts = !parts.is_empty();
        for part in parts {
            self.part(part, &mut schema, context);
        }
        if let Some(rest) = rest {
            self.rest(rest, is_open, has_parts, &mut schema, context);
        }
        schema.required.sort();
        schema.required.dedup();
        schema
    }

    /// Fields that several objects share are built for the first. That also reports their faults.
    fn fields(&mut self, fields: Rc<Vec<Field>>) -> BuiltFields {
        let key = (Rc::as_ptr(&fields), self.in_kubernetes_type);
        if let Some((_, built)) = self.shared.get(&key) {
            return built.clone();
        }
        let shared = (Rc::strong_count(&fields) > 1).then(|| fields.clone());
        let mut fields = Rc::unwrap_or_clone(fields);
        // The rules for immutable fields stand in the order of their fields.
        fields.sort_by_key(|field| field.node.line());
        let (mut schema, mut rules) = (Schema::of_type(SchemaType::Object), Vec::new());
        let first = self.origins.below.len();
        for field in fields {
            self.field(field, &mut schema, &mut rules);
        }
        let built = BuiltFields { schema, rules, origins: self.origins.below.split_off(first) };
        self.shared.extend(shared.map(|fields| (key, (fields, built.clone()))));
        built
    }

    fn field(&mut self, field: Field, parent: &mut Schema, rules: &mut Vec<CelRule>) {
        let Field { key, mut node, needed, omitted, source } = field;
        node.skips_none = source.skips_none;
        let is_plain = matches!(node.shape, Shape::Leaf) && !node.reads_null;
        let site = node.site();
        let markers = node.layers.last().map(|layer| layer.doc.markers.clone()).unwrap_or_default();
        let mut schema = self.child(Segment::key(&key), node);

        let mut faults = Vec::new();
        let marked = marked_presence(&markers, &mut faults);
        let is_lenient = source.optional_by_default || self.options.optional_by_default;
        let is_omitted = omitted && !self.options.exact;
        let required = marked.unwrap_or(needed && !is_omitted && !(is_lenient && source.is_local));
        if needed && !required && schema.default.is_none() && !self.options.exact {
            let message = match is_omitted {
                true => "serde may leave this field out, but cannot read an object without it",
                false => "the field is optional, but serde cannot read an object without it",
            };
            let help = "add `#[serde(default)]`, or make it an `Option`";
            faults.push(Fault::new(&TYPE_UNCHECKED, message).help(help));
        }
        if source.custom_default && schema.default.is_none() {
            let message =
                "its default is not in the schema, because `skip_serializing_if` skips it";
            let fault = Fault::new(&DEFAULT_HIDDEN, message);
            faults.push(fault.help("state it with `+kubebuilder:default=...`"));
        }
        if source.skips_zero && is_plain && source.aliases.is_empty() && !self.options.exact {
            faults.extend(schema.default.as_ref().and_then(replaced_zero));
        }
        for fault in faults {
            self.report.add_at(&site, Some(&self.path.key(&key)), fault);
        }

        if !required && markers.iter().any(|marker| marker.effect() == Effect::Immutable) {
            let name = cel_name(&key);
            rules.push(rule(
                format!("!has(oldSelf.{name}) || has(self.{name})"),
                format!("field {key} is immutable once set"),
            ));
        }
        if source.aliases.is_empty() || !self.options.has(Aliases) {
            parent.required.extend(required.then(|| key.clone()));
        } else {
            self.aliases(&key, &source.aliases, required, &mut schema, parent);
        }
        parent.properties.insert(key, schema);
    }

    /// Each alias is a property too, or the server would prune it. serde refuses two spellings
    /// together, so the schema does, and has no default that could add the second.
    fn aliases(
        &self,
        key: &str,
        aliases: &[String],
        required: bool,
        schema: &mut Schema,
        parent: &mut Schema,
    ) {
        let alias = Schema {
            description: Some(format!("Another name for `{key}`.")),
            default: None,
            ..schema.clone()
        };
        if !self.options.exact {
            schema.default = None;
        }
        for name in aliases {
            parent.properties.get_or_insert_with(name, || alias.clone());
        }
        let names = std::iter::once(key).chain(aliases.iter().map(String::as_str));
        let has = |name: &str| Schema { required: vec![name.to_owned()], ..Schema::default() };
        let mut one_of: Vec<Schema> = names.map(has).collect();
        if !required {
            let any = Schema { any_of: one_of.clone(), ..Schema::default() };
            one_of.push(Schema { not: Some(Box::new(any)), ..Schema::default() });
        }
        add_checks(parent, Schema { one_of, ..Schema::default() });
    }

    /// Spreads a flattened enum, or the struct of a tagged variant, over its parent.
    fn part(&mut self, mut node: Node, parent: &mut Schema, context: &Context) {
        (node.reads_null, node.writes_null) = (false, false);
        node.acknowledged = context.acknowledged;
        let is_open_ended = matches!(node.shape, Shape::Any | Shape::Repeat(_));
        let mut part = self.node(node);
        if self.options.exact {
            part.additional_properties.take_if(|it| *it == AdditionalProperties::Allowed(false));
            parent.all_of.push(part);
            return;
        }
        if !self.options.has(StructuralEnums) {
            let mut properties = std::mem::take(&mut part.properties).into_iter();
            let hoisted = kube::hoist_type(&mut part, parent).and_then(|()| {
                properties.try_for_each(|(key, it)| kube::add_property(parent, key, it))
            });
            hoisted.unwrap_or_else(|cause| self.panics(&cause, context));
        } else if !part.is(SchemaType::Object) && !is_open_ended {
            let message = "serde can only flatten or tag what it writes as an object";
            let help = format!("give each variant named fields, or {STORE_UNCHECKED}");
            return self.note(context, Fault::new(&TYPE_UNSUPPORTED, message).help(help));
        }
        if let Some(checks) = take_junctors(&mut part) {
            add_checks(parent, checks);
        }
        if part.preserves_unknown_fields() || part.additional_properties.is_some() {
            parent.preserve_unknown_fields = Some(true);
        }
        for (key, mut schema) in part.properties {
            if let Some(known) = parent.properties.remove(&key) {
                let both = [known, schema].map(|schema| Choice { name: key.clone(), schema });
                schema = self.unify(both.into(), None, context);
            }
            parent.properties.insert(key, schema);
        }
        parent.required.append(&mut part.required);
        parent.validations.append(&mut part.validations);
        parent.map_type = parent.map_type.take().or(part.map_type);
        parent.min_properties = parent.min_properties.or(part.min_properties);
    }

    fn rest(
        &mut self,
        rest: Rest,
        is_open: bool,
        has_parts: bool,
        schema: &mut Schema,
        context: &Context,
    ) {
        let Rest { mut values, key_pattern, flattened } = rest;
        let takes_anything = matches!(values.shape, Shape::Any);
        values.acknowledged = context.acknowledged;
        let values = self.child(Segment::Values, *values);
        if self.options.exact {
            match key_pattern {
                _ if has_parts => {}
                Some(pattern) => {
                    let by_pattern = serde_json::json!({pattern: draft7::respelled(values)});
                    schema.extra.insert("patternProperties".to_owned(), by_pattern);
                }
                None => schema.additional_properties = Some(values.into()),
            }
        } else if !self.options.has(FreeFormValues)
            && takes_anything
            && schema.properties.is_empty()
        {
            schema.additional_properties = Some(match values == Schema::default() {
                true => AdditionalProperties::Allowed(true),
                false => values.into(),
            });
        } else if takes_anything && (flattened || is_open || !schema.properties.is_empty()) {
            schema.preserve_unknown_fields = Some(true);
        } else if !schema.properties.is_empty() && self.options.has(StructuralTypes) {
            schema.preserve_unknown_fields = Some(true);
            let message = "the values of a flattened map cannot be checked beside named fields";
            let help = format!("give the map a field of its own; {ACKNOWLEDGE}");
            self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
        } else {
            schema.additional_properties = Some(values.into());
            if let Some(pattern) = key_pattern.filter(|_| !context.has_rules) {
                let message = format!("a schema cannot make the map's keys match `{pattern}`");
                let help = format!(
                    "add +kubebuilder:validation:XValidation:rule=`self.all(k, k.matches(r'{pattern}'))`"
                );
                self.loose(context, Fault::new(&TYPE_UNCHECKED, message).help(help));
            }
        }
    }
}

/// Whether the markers make the field required, if they say.
fn marked_presence(markers: &[Marker], faults: &mut Vec<Fault>) -> Option<bool> {
    let claims = markers.iter().filter_map(|marker| match marker.effect() {
        Effect::Presence { required, rank } => Some((rank, required, marker)),
        _ => None,
    });
    let (_, required, winner) = claims.clone().min_by_key(|(rank, ..)| *rank)?;
    for (.., loser) in claims.filter(|(_, other, _)| *other != required) {
        let message = format!("{} loses to {}", loser.label(), winner.label());
        let fault = Fault::new(&MARKER_OVERRIDDEN, message).line(loser.line);
        faults.push(fault.help("remove one of the two"));
    }
    Some(required)
}
