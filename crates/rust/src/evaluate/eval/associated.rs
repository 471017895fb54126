//! The functions and constants of the standard library, serde_json, schemars and kube.
//!
//! Each gives `None` for one that is not modelled.

use serde_json::{Value as Json, json};

use super::calls::Argument;
use super::changes::CHANGING;
use super::methods::{array_for, told};
use super::value::integer_range;
use super::{Frame, Value};
use crate::evaluate::Reader;
use crate::evaluate::decline::EvalResult;
use crate::evaluate::names::{External, Library};
use crate::evaluate::ty::{JSON, SCHEMA, STRING, Ty};

impl Reader<'_> {
    fn converted(
        &mut self,
        frame: &mut Frame,
        argument: Argument,
        target: &Ty,
    ) -> EvalResult<Value> {
        let value = self.argument(frame, argument, array_for(target).as_ref())?;
        self.spend(value.weight().pow(2) / 1000)?;
        value.convert(target)
    }

    /// `Type::name`, called or not.
    pub(super) fn associated(
        &mut self,
        frame: &mut Frame,
        ty: &Ty,
        name: &str,
        arguments: Option<Vec<Argument>>,
        expected: Option<&Ty>,
    ) -> EvalResult<Option<Value>> {
        let plain = if let Ty::Plain(plain) = ty { *plain } else { "" };
        let is_collection =
            matches!(ty, Ty::List(_) | Ty::Set(_) | Ty::Map(..)) || plain == "String";
        match (name, arguments.as_ref().map(Vec::len)) {
            ("default", Some(0)) => return self.default(ty).map(Some),
            ("new", Some(0)) if is_collection => return self.default(ty).map(Some),
            ("inline_schema", Some(0)) => return Ok(Some(Value::Bool(self.is_inline(ty)?))),
            ("schema_name" | "schema_id", Some(0)) => {
                return Ok(Some(Value::Text(self.schema_name(ty, name == "schema_id")?)));
            }
            (_, None) => return Ok(constant(ty, plain, name)),
            _ => {}
        }
        let Some(argument) = only(arguments) else { return Ok(None) };
        let mut typed = |argument, ty: &Ty| self.argument(frame, argument, Some(ty))?.of_type(ty);
        let texts = Ty::List(STRING.into());
        Ok(Some(match (plain, name) {
            (_, "json_schema") => {
                typed(argument, &Ty::Plain("schemars::SchemaGenerator"))?;
                Value::Json(self.schema(ty)?)
            }
            (_, "Some") if let Ty::Option(inner) = ty => {
                Value::Option(Some(typed(argument, inner)?.into()))
            }
            ("serde_json::Value", "String" | "Bool" | "Array" | "Object") => {
                let inner = match name {
                    "String" => STRING,
                    "Bool" => Ty::Plain("bool"),
                    "Array" => Ty::List(JSON.into()),
                    _ => Ty::Map(STRING.into(), JSON.into()),
                };
                let value = typed(argument, &inner)?;
                Value::Json(self.serialize(&value)?)
            }
            ("schemars::Schema", "try_from") => {
                Value::Ok(Value::Json(typed(argument, &JSON)?.into_schema()?).into())
            }
            ("Duration", "from_millis" | "from_secs" | "from_mins" | "from_hours") => {
                let Value::Integer(count) = typed(argument, &Ty::Plain("u64"))? else {
                    return Ok(None);
                };
                let unit = match name {
                    "from_millis" => 1,
                    "from_secs" => 1000,
                    "from_mins" => 60_000,
                    _ => 3_600_000,
                };
                return Ok(u64::try_from(count * unit).ok().map(Value::duration));
            }
            (_, "new") if plain.starts_with("NonZero") => {
                match self.argument(frame, argument, None)? {
                    Value::Integer(0) => Value::Option(None),
                    number => Value::Option(Some(number.of_type(ty)?.into())),
                }
            }
            ("kube::MergeStrategy", "ListType" | "MapType" | "StructType") => {
                self.argument(frame, argument, None)?
            }
            ("kube::Rule", "new") => {
                Value::Text(self.argument(frame, argument, None)?.into_text()?).convert(ty)?
            }
            ("kube::Message", "Message") => typed(argument, &STRING)?.convert(ty)?,
            ("kube::Message", "Expression") => Value::Written(
                plain,
                json!({"messageExpression": typed(argument, &STRING)?.into_text()?}),
            ),
            ("kube::ListMerge", "Map") => {
                let keys = typed(argument, &texts)?;
                Value::Written(plain, self.serialize(&keys)?)
            }
            _ if matches!(ty, Ty::Named(..)) && name != "clone" => return Ok(None),
            (_, "from" | "from_iter") => self.converted(frame, argument, ty)?,
            _ => {
                return match self.argument(frame, argument, None)? {
                    Value::Lent(place) if CHANGING.contains(&name) => {
                        self.change(frame, *place, name, [].into_iter())
                    }
                    receiver => self.without_arguments(receiver, name, expected),
                };
            }
        }))
    }

    /// A free function, a trait's method, or a function of a pointer.
    pub(super) fn external(
        &mut self,
        frame: &mut Frame,
        callee: &External,
        arguments: Option<Vec<Argument>>,
        expected: Option<&Ty>,
    ) -> EvalResult<Option<Value>> {
        let owner = callee.path.iter().nth_back(1).map_or("", String::as_str);
        let is_pointer = ["Box", "Rc", "Arc", "Cow"].contains(&owner);
        match (callee.library, callee.name(), arguments.as_ref().map(Vec::len)) {
            (Library::Std, "None", None) => return Ok(Some(Value::Option(None))),
            (Library::Std, "default", Some(0)) if is_pointer || owner == "Default" => {
                return self.default(told(expected)?).map(Some);
            }
            _ => {}
        }
        let Some(argument) = only(arguments) else { return Ok(None) };
        Ok(Some(match (callee.library, owner, callee.name()) {
            (Library::Std, _, "Some") => {
                let inner =
                    if let Some(Ty::Option(inner)) = expected { Some(&**inner) } else { None };
                Value::Option(Some(self.argument(frame, argument, inner)?.into()))
            }
            (Library::Std, _, "new" | "Borrowed" | "Owned") if is_pointer => {
                let inner =
                    if let Some(Ty::Shared(inner)) = expected { Some(&**inner) } else { expected };
                self.argument(frame, argument, inner)?
            }
            (Library::Std, "From" | "Into" | "Cow", "from" | "into") => {
                self.converted(frame, argument, told(expected)?)?
            }
            (Library::Std, "Not" | "ToString" | "ToOwned", name) => {
                let receiver = self.argument(frame, argument, None)?;
                return self.without_arguments(receiver, name, expected);
            }
            (Library::SerdeJson, _, "to_value") => {
                let value = self.argument(frame, argument, None)?;
                Value::Ok(Value::Json(self.serialize(&value)?).into())
            }
            (Library::SerdeJson, _, "from_value") if expected == Some(&SCHEMA) => Value::Ok(
                Value::Json(self.argument(frame, argument, Some(&JSON))?.into_schema()?).into(),
            ),
            _ => return Ok(None),
        }))
    }
}

fn only(arguments: Option<Vec<Argument>>) -> Option<Argument> {
    arguments.filter(|all| all.len() == 1)?.pop()
}

/// An associated constant or a unit variant.
fn constant(ty: &Ty, plain: &'static str, name: &str) -> Option<Value> {
    Some(match (plain, name) {
        (_, "MIN") if plain.starts_with("NonZeroU") => Value::Integer(1),
        ("Duration", "ZERO") => Value::duration(0),
        (_, "MIN") => Value::Integer(integer_range(plain)?.0),
        (_, "MAX") => Value::Integer(integer_range(plain)?.1),
        (_, "None") if matches!(ty, Ty::Option(_)) => Value::Option(None),
        ("serde_json::Value", "Null") => Value::Json(Json::Null),
        ("kube::Reason", _) if name.starts_with("FieldValue") => Value::Written(plain, name.into()),
        ("kube::ListMerge", "Atomic" | "Set")
        | ("kube::MapMerge" | "kube::StructMerge", "Atomic" | "Granular") => {
            Value::Written(plain, name.to_ascii_lowercase().into())
        }
        _ => return None,
    })
}
