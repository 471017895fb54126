//! An expression of a migration, which computes a value from `self` and `parent`.
//!
//! It runs on plain JSON, so that it means the same with and without a schema at hand.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use super::compile::{Problem, compile_for_migration};
use super::cost::Meter;
use super::library::to_json;
use super::shape::{RAW, Shape};
use super::tree::Expr;
use super::types::{Generic, Type};
use super::value::{Fault, Val};
use crate::kube_version::KubeVersion;
use crate::model::{Schema, SchemaType};

/// A CEL expression.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Expression {
    source: String,
    program: Arc<OnceLock<Result<Expr, String>>>,
}

/// The schemas of an expression's variables and of its result, as far as they are known.
#[derive(Clone, Copy, Default)]
pub struct Schemas<'a> {
    pub own: Option<&'a Schema>,
    pub parent: Option<&'a Schema>,
    pub result: Option<&'a Schema>,
}

/// Runs expressions under the cost limits of one object.
#[derive(Default)]
pub struct Evaluator(Meter);

impl Expression {
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Why the expression cannot work on values of these schemas.
    pub fn check(&self, schemas: Schemas<'_>) -> Result<(), String> {
        let variables = [schemas.own, schemas.parent].map(|one| one.map_or(Type::Dyn, type_of));
        let (_, found) = compile_for_migration(&self.source, variables).map_err(explain)?;
        let found = found.inside(Generic::Optional).unwrap_or(&found);
        let fits: &[SchemaType] = match found {
            Type::Dyn | Type::Null | Type::Variable(_) => return Ok(()),
            Type::Bool => &[SchemaType::Boolean],
            Type::Int | Type::Uint => &[SchemaType::Integer, SchemaType::Number],
            Type::Double => &[SchemaType::Number],
            Type::String | Type::Bytes | Type::Duration | Type::Timestamp => &[SchemaType::String],
            Type::Generic(Generic::List, _) => &[SchemaType::Array],
            Type::Generic(Generic::Map, _) | Type::Object(_) => &[SchemaType::Object],
            Type::Generic(..) | Type::Library(_) => {
                return Err(format!("it gives {found}, which an object cannot hold"));
            }
        };
        match schemas.result {
            Some(Schema { schema_type: Some(wanted), .. }) if !fits.contains(wanted) => {
                Err(format!("it gives {found}, where {} is needed", wanted.as_str()))
            }
            _ => Ok(()),
        }
    }
}

impl Evaluator {
    /// Whether the last run cut off a fraction or a remainder, as `int(1.5)` and `7 / 2` do.
    pub fn has_rounded(&self) -> bool {
        self.0.has_rounded()
    }

    /// The result, or `None` for `optional.none()`.
    pub fn run(
        &mut self,
        expression: &Expression,
        own: &Value,
        parent: &Value,
    ) -> Result<Option<Value>, String> {
        let program = expression.program.get_or_init(|| {
            let compiled = compile_for_migration(&expression.source, [Type::Dyn, Type::Dyn]);
            compiled.map(|(program, _)| program).map_err(explain)
        });
        self.0.start_evaluation();
        let variables = [own, parent].map(|json| Val::from_json(json, &RAW, &self.0));
        let outcome = program.as_ref()?.run(variables, &mut self.0);
        let meter = &self.0;
        let result = meter.work(0).and(outcome).and_then(|value| match value {
            Val::Optional(inner) => inner.map(|inner| to_json(&inner, meter)).transpose(),
            value => to_json(&value, meter).map(Some),
        });
        result.map_err(|fault| match fault {
            Fault::NoOverload => "a function or operator does not take a value of this type".into(),
            Fault::Error(why) | Fault::Unknown(why) => why,
            Fault::Stopped => "it exceeds the cost limit".into(),
        })
    }
}

fn explain(problem: Problem) -> String {
    let Problem { message, help, .. } = problem;
    help.map_or(message.clone(), |help| format!("{message}; {help}"))
}

/// The type that values of this schema have as plain JSON.
fn type_of(schema: &Schema) -> Type {
    let mut plain = schema.clone();
    plain.for_each_mut(&mut |node| {
        node.format = None;
        let has_odd_keys = node.properties.keys().any(|key| key.contains(['-', '.', '/']));
        let is_open = node.is(SchemaType::Object)
            && node.value_schema().is_none()
            && (node.properties.is_empty() || node.preserves_unknown_fields() || has_odd_keys);
        // A whole number is an int, whatever its schema says.
        let varies = node.schema_type.is_none() || node.is(SchemaType::Number) || node.nullable;
        if is_open || varies || node.embedded_resource {
            *node = Schema { int_or_string: true, ..Schema::default() };
        }
    });
    Shape::of(&plain, false, KubeVersion::default()).cel_type().unwrap_or(Type::Dyn)
}

impl From<String> for Expression {
    fn from(source: String) -> Self {
        Self { source, program: Arc::default() }
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
