//! Applies one declaration's doc comment to a schema, and merges it with those of inner types.

use crdsmith_core::apiserver::lint::IMMUTABLE_MESSAGE;
use crdsmith_core::model::{CelRule, Schema, SchemaType};
use serde_json::{Value, json};

use super::checks::{self, ineffective};
use super::{Builder, Context, PRESERVE, any_value, is_number};
use crate::lower::Improvement;
use crate::lower::marker::{Effect, Marker, strings};
use crate::lower::options::Options;
use crate::lower::patch;
use crate::lower::report::Fault;
use crate::lower::rules::{MARKER_INVALID, MARKER_MISPLACED, MARKER_OVERRIDDEN, TYPE_UNCHECKED};
use crate::lower::tree::{Keywords, Layer, Role};

/// Where a type and its field both set one of these, both hold, in an `allOf`.
const BOTH_HOLD: &[&str] = &[
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
];

/// The same, unless they are equal.
const BOTH_HOLD_IF_DIFFERENT: &[&str] = &["pattern", "format"];

/// What the markers of one declaration add up to.
#[derive(Default)]
pub struct Said {
    pub keywords: Keywords,
    pub map_keys: Vec<String>,
    rules: Vec<CelRule>,
}

impl Builder<'_> {
    pub(super) fn apply_doc(
        &mut self,
        schema: &mut Schema,
        layer: &Layer,
        is_outermost: bool,
        context: &mut Context,
    ) {
        let mut faults = layer.doc.faults.clone();
        if layer.doc.description.is_some() && self.options.has(Improvement::Descriptions) {
            schema.description.clone_from(&layer.doc.description);
        }
        let mut markers = Vec::new();
        for marker in &layer.doc.markers {
            match checks::placement(marker, layer, is_outermost, context.is_leaf) {
                Ok(applies) => markers.extend(applies.then_some(marker)),
                Err(fault) => faults.push(fault.line(marker.line)),
            }
        }
        for read in layer.doc.since_0_23.iter().filter(|_| self.options.follows_0_23()) {
            match read {
                Ok(marker) if matches!(layer.role, Role::Field | Role::Unknown) => {
                    markers.push(marker)
                }
                Ok(marker) => {
                    let fault = Fault::new(&MARKER_MISPLACED, "a `+k8s:` bound is for a field");
                    faults.push(fault.help(format!("write {}", marker.label())).line(marker.line));
                }
                Err(fault) => faults.push(fault.clone()),
            }
        }
        markers.sort_by_key(|marker| rank(marker));
        let mut said = Said::default();
        for marker in &markers {
            let result = apply(marker, schema, &mut said, context, self.options);
            faults.extend(result.err().map(|fault| fault.line(marker.line)));
        }
        if self.options.follows_0_23()
            && markers.iter().any(|it| it.definition.name == "k8s:required")
        {
            require_content(schema, &mut said, context);
        }
        for marker in &markers {
            let result = checks::companions(marker, schema, &said);
            faults.extend(result.err().map(|fault| fault.line(marker.line)));
        }
        if let Err(why) = merge(schema, said, &mut context.marked, self.options) {
            faults.push(Fault::new(&MARKER_INVALID, format!("its markers give no schema: {why}")));
        }
        faults.extend(markers.iter().filter_map(|it| context.range?.exceeded_by(it, schema)));
        faults
            .into_iter()
            .for_each(|fault| self.report.add_at(&layer.site, Some(&self.path), fault));
    }

    pub(super) fn apply_patches(&mut self, schema: &mut Schema, layer: &Layer) {
        for marker in layer.doc.with(Effect::Patch) {
            if let Err(why) = patch::merge(schema, &marker.value) {
                let message = format!("{} does not give a schema: {why}", marker.label());
                let fault = Fault::new(&MARKER_INVALID, message).line(marker.line);
                self.report.add_at(&layer.site, Some(&self.path), fault);
            }
        }
    }
}

/// Markers apply in this order, and otherwise as written.
fn rank(marker: &Marker) -> u8 {
    match marker.effect() {
        Effect::Type | Effect::IntOrString => 0,
        _ if marker.definition.name == "default" => 2,
        Effect::FieldCount(rank, ..) => 3 + rank,
        _ => 1,
    }
}

fn apply(
    marker: &Marker,
    schema: &mut Schema,
    said: &mut Said,
    context: &Context,
    options: Options,
) -> Result<(), Fault> {
    match marker.effect() {
        Effect::Keyword(keyword, fits) => {
            checks::fit(marker, fits, schema)?;
            return set(marker, keyword, schema, said, context);
        }
        Effect::Type if marker.text().is_empty() => schema.schema_type = None,
        Effect::Type => {
            retype(schema, marker.text().to_owned().into(), context);
            said.keywords.insert("type".to_owned(), marker.value.clone());
        }
        Effect::IntOrString if schema.int_or_string => {}
        Effect::IntOrString => {
            if schema.schema_type.is_none() {
                schema.preserve_unknown_fields = None;
            }
            schema.int_or_string = true;
        }
        Effect::ListMapKey
            if options.follows_0_23() && said.map_keys.iter().any(|it| it == marker.text()) => {}
        Effect::ListMapKey => {
            said.map_keys.push(marker.text().to_owned());
            checks::field_exists(marker, marker.text(), schema.item_schema())?;
        }
        Effect::SortedEnum if schema.enum_values.is_empty() => {
            return Err(ineffective(marker, "is for an enum of unit variants").help("remove it"));
        }
        Effect::SortedEnum => schema.enum_values.sort_by_key(Value::to_string),
        Effect::Rule => said.rules.push(CelRule {
            rule: marker.argument("rule").unwrap_or_default(),
            message: marker.argument("message"),
            message_expression: marker.argument("messageExpression"),
            reason: marker.argument("reason"),
            field_path: marker.argument("fieldPath"),
            optional_old_self: marker.value["optionalOldSelf"].as_bool(),
            ..CelRule::default()
        }),
        Effect::Immutable => said.rules.push(rule("self == oldSelf", IMMUTABLE_MESSAGE)),
        Effect::FieldCount(_, comparison, amount, verb) => {
            checks::counted_fields(marker, schema)?;
            let fields: Vec<&str> = strings(&marker.value).collect();
            said.rules.push(rule(
                field_count(&fields, comparison, options),
                format!("{amount} of the fields in [{}] {verb} be set", fields.join(" ")),
            ));
        }
        Effect::Description => {
            schema.description = Some(marker.text().to_owned()).filter(|text| !text.is_empty());
        }
        Effect::Presence { .. } | Effect::Schemaless | Effect::Patch | Effect::Envelope(_) => {}
    }
    Ok(())
}

/// The CEL for a comparison with the number of `fields` that are set.
fn field_count(fields: &[&str], comparison: &str, options: Options) -> String {
    let tests: Vec<_> = fields.iter().map(|it| format!("has(self.{})", cel_name(it))).collect();
    match comparison {
        _ if !options.follows_0_23() => {
            format!("[{}].filter(x,x==true).size() {comparison}", tests.join(","))
        }
        ">= 1" => tests.join("||"),
        _ => format!("({}?1:0) {comparison}", tests.join("?1:0)+(")),
    }
}

/// From controller-gen 0.23, `+k8s:required` also refuses an empty value.
fn require_content(schema: &Schema, said: &mut Said, context: &Context) {
    let (keyword, known) = match &schema.schema_type {
        Some(SchemaType::String) if !context.is_kubernetes => ("minLength", schema.min_length),
        Some(SchemaType::Array) => ("minItems", schema.min_items),
        // controller-gen takes every other named type for a struct.
        ty if context.is_named || *ty == Some(SchemaType::Object) => {
            ("minProperties", schema.min_properties)
        }
        _ => return,
    };
    // A marker stands beside its type's marker, but would replace what an attribute says.
    if known.is_none_or(|known| known < 1) || context.marked.contains_key(keyword) {
        said.keywords.entry(keyword).or_insert(1.into());
    }
}

fn set(
    marker: &Marker,
    keyword: &str,
    schema: &Schema,
    said: &mut Said,
    context: &Context,
) -> Result<(), Fault> {
    let mut value = marker.value.clone();
    if keyword == "default" && value == json!({}) && schema.is(SchemaType::Array) {
        value = json!([]);
    }
    // Go leaves these out when they are empty.
    if ["format", "pattern", "title"].contains(&keyword) && value == "" {
        value = Value::Null;
    }
    checks::value(marker, keyword, &value, schema)?;
    let overridden = |winner: &str| {
        let message = format!("{} loses to {winner}", marker.label());
        Fault::new(&MARKER_OVERRIDDEN, message).help("remove one of the two")
    };
    match (said.keywords.get(keyword), context.marked.get(keyword)) {
        (Some(earlier), _) if *earlier == value => return Ok(()),
        (Some(_), _) if marker.definition.name == "default" => {
            return Err(overridden("the other default"));
        }
        (Some(_), _) => {
            return Err(ineffective(marker, "is given twice").help("remove one of the two"));
        }
        (_, Some(inner)) if keyword == "enum" && *inner != value => {
            return Err(overridden("the same marker on the type"));
        }
        _ => {}
    }
    let is_new =
        |value: &&Value| !schema.enum_values.is_empty() && !schema.enum_values.contains(value);
    let unreadable =
        value.as_array().filter(|_| keyword == "enum").and_then(|it| it.iter().find(is_new));
    let warning = unreadable.map(|value| {
        let message = format!("{} lets in {value}, which is no variant", marker.label());
        Fault::new(&TYPE_UNCHECKED, message).help("add the variant, or remove the marker")
    });
    said.keywords.insert(keyword.to_owned(), value);
    warning.map_or(Ok(()), Err)
}

/// What was inferred for another type would contradict the new one.
fn retype(schema: &mut Schema, ty: SchemaType, context: &Context) {
    if schema.is(ty.clone()) {
        return;
    }
    let old = std::mem::take(schema);
    *schema = if old.schema_type.as_ref().is_some_and(is_number) && is_number(&ty) {
        old
    } else {
        let keeps_unknown = old.preserves_unknown_fields()
            && (ty == SchemaType::Object || context.marked.contains_key(PRESERVE));
        Schema {
            description: old.description,
            title: old.title,
            default: old.default,
            validations: old.validations,
            items: (ty == SchemaType::Array).then(|| any_value().into()),
            preserve_unknown_fields: keeps_unknown.then_some(true),
            ..Schema::default()
        }
    };
    schema.schema_type = Some(ty);
}

/// A marker replaces what was inferred, but stands beside a marker of an inner type.
fn merge(
    schema: &mut Schema,
    mut said: Said,
    marked: &mut Keywords,
    options: Options,
) -> Result<(), String> {
    let (mut inner, mut outer) = (Keywords::new(), Keywords::new());
    for (keyword, value) in &mut said.keywords {
        let both_hold = marked.get(keyword).is_some_and(|earlier| {
            let differs = earlier != value && !earlier.is_null() && !value.is_null();
            let is_repeat = options.follows_0_23() && keyword.ends_with("Properties") && !differs;
            (BOTH_HOLD.contains(&keyword.as_str()) && !is_repeat)
                || (BOTH_HOLD_IF_DIFFERENT.contains(&keyword.as_str()) && differs)
        });
        if both_hold {
            inner.extend(marked.remove_entry(keyword));
            outer.insert(keyword.clone(), value.take());
        } else {
            marked.insert(keyword.clone(), value.clone());
        }
    }
    patch::set_keywords(schema, &said.keywords)?;
    for keywords in [inner, outer].iter().filter(|keywords| !keywords.is_empty()) {
        let mut branch = Schema::default();
        patch::set_keywords(&mut branch, keywords)?;
        schema.all_of.push(branch);
    }
    if !said.map_keys.is_empty() || !schema.is_map_list() {
        schema.list_map_keys = said.map_keys;
    }
    schema.validations.splice(..0, said.rules);
    Ok(())
}

pub fn rule(rule: impl Into<String>, message: impl Into<String>) -> CelRule {
    CelRule { rule: rule.into(), message: Some(message.into()), ..CelRule::default() }
}

/// A property's name as CEL spells it. Like controller-gen, this leaves words such as `namespace`
/// alone, which the server has read as field names since 1.31.
pub fn cel_name(key: &str) -> String {
    let is_word =
        key.chars().all(char::is_alphabetic) && !["true", "false", "null", "in"].contains(&key);
    crdsmith_core::apiserver::cel::escape(key)
        .filter(|_| !is_word)
        .unwrap_or_else(|| key.to_owned())
}
