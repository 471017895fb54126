//! Warns where attributes or markers have made the schema disagree with serde.

use crdsmith_core::model::Schema;
use serde_json::Value;

use super::{Builder, Context};
use crate::lower::marker::{Effect, Marker};
use crate::lower::report::Fault;
use crate::lower::rules::{DEFAULT_REPLACES_ZERO, TYPE_UNCHECKED};
use crate::lower::tree::{Cure, Disagreement, Node};

impl Builder<'_> {
    /// Reports the node's disagreements that its finished schema does not resolve.
    pub(super) fn disagreements(&mut self, node: &Node, schema: &Schema, context: &Context) {
        for Disagreement { site, fault, cure } in &node.disagreements {
            // A chart's values are read, and neither written nor pruned.
            let is_resolved = match cure {
                Cure::Nothing => false,
                Cure::StatedType => self.options.exact || node.markers().any(states_type),
                Cure::Checked => {
                    let is_checked = schema.pattern.is_some() || !schema.enum_values.is_empty();
                    self.options.exact || is_checked || context.has_rules || context.acknowledged
                }
                Cure::Kept(key) => {
                    self.options.exact || context.acknowledged || keeps(schema, key.as_deref())
                }
            };
            if !is_resolved {
                let path = match cure {
                    Cure::Kept(Some(key)) => self.path.key(key),
                    _ => self.path.clone(),
                };
                self.report.add_at(site, Some(&path), fault.clone());
            }
        }
    }
}

fn states_type(marker: &Marker) -> bool {
    matches!(marker.effect(), Effect::Type | Effect::IntOrString | Effect::Patch)
}

fn keeps(object: &Schema, key: Option<&str>) -> bool {
    let is_standard = |key| ["apiVersion", "kind", "metadata"].contains(&key);
    object.preserves_unknown_fields()
        || object.additional_properties.is_some()
        || key.is_some_and(|key| object.properties.contains_key(key))
        || (object.embedded_resource && key.is_none_or(is_standard))
}

/// An integer type that holds less than its schema's format would.
#[derive(Clone, Copy)]
pub struct IntegerRange {
    name: &'static str,
    least: i128,
    most: i128,
}

impl IntegerRange {
    pub fn of(node: &Node) -> Option<Self> {
        let (name, least, most) = match node.keyword("format")?.as_str()? {
            "int8" => ("i8", i8::MIN.into(), i8::MAX.into()),
            "int16" => ("i16", i16::MIN.into(), i16::MAX.into()),
            "uint8" => ("u8", 0, u8::MAX.into()),
            "uint16" => ("u16", 0, u16::MAX.into()),
            "uint32" => ("u32", 0, u32::MAX.into()),
            "uint64" => ("u64", 0, u64::MAX.into()),
            "uint" => ("usize", 0, u64::MAX.into()),
            "uint128" => ("u128", 0, i128::MAX),
            _ => return None,
        };
        Some(Self { name, least, most })
    }

    /// The warning for a bound outside the range. `schema` has the marker applied.
    pub fn exceeded_by(self, marker: &Marker, schema: &Schema) -> Option<Fault> {
        let Self { name, least, most } = self;
        let step = match marker.effect() {
            Effect::Keyword("minimum", _) => f64::from(schema.exclusive_minimum),
            Effect::Keyword("maximum", _) => -f64::from(schema.exclusive_maximum),
            _ => return None,
        };
        if (least as f64..=most as f64).contains(&(marker.value.as_f64()? + step)) {
            return None;
        }
        let (label, bound) = (marker.label(), &marker.value);
        let message = format!("{label} is {bound}, but `{name}` holds only {least} to {most}");
        let help = "choose a bound in that range, or a wider type";
        Some(Fault::new(&TYPE_UNCHECKED, message).help(help).line(marker.line))
    }
}

/// The warning for a scalar that serde leaves out at zero, if the server then fills in another.
pub fn replaced_zero(default: &Value) -> Option<Fault> {
    let zero = match default {
        Value::Bool(true) => "false",
        Value::Number(number) if number.as_f64() != Some(0.0) => "0",
        Value::String(text) if !text.is_empty() => "\"\"",
        _ => return None,
    };
    let message = format!("serde leaves out {zero}, so it reads back as the default, {default}");
    let help = "remove `skip_serializing_if`, or make the field an `Option`";
    Some(Fault::new(&DEFAULT_REPLACES_ZERO, message).help(help))
}
