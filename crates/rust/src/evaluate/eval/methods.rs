//! The methods of the standard library, serde_json, schemars and kube.
//!
//! Each gives `None` for one that is not modelled.

use serde_json::json;
use syn::Expr;

use super::calls::Argument;
use super::changes::CHANGING;
use super::place::Place;
use super::{Frame, Local, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{Decline, EvalResult, decline};
use crate::evaluate::names::Library;
use crate::evaluate::schema::object;
use crate::evaluate::ty::{SCHEMA, Ty};

pub(super) fn told(expected: Option<&Ty>) -> EvalResult<&Ty> {
    expected.ok_or_else(|| Decline::new("the value's type is left to inference"))
}

/// The type of an array literal that is converted to a collection.
pub(super) fn array_for(collection: &Ty) -> Option<Ty> {
    match collection {
        Ty::List(item) | Ty::Set(item) => Some(Ty::List(item.clone())),
        Ty::Map(key, value) => {
            Some(Ty::List(Ty::Tuple([(**key).clone(), (**value).clone()].into()).into()))
        }
        _ => None,
    }
}

impl Reader<'_> {
    pub(super) fn method_call(
        &mut self,
        frame: &mut Frame,
        call: &syn::ExprMethodCall,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let name = call.method.to_string();
        let written = match call.turbofish.as_ref().and_then(|it| it.args.first()) {
            Some(syn::GenericArgument::Type(ty)) => Some(self.ty(&frame.scope, ty)),
            _ => None,
        };
        let unknown = || decline(format!("the method `{name}` needs the compiler here"));
        if CHANGING.contains(&name.as_str()) {
            let place = self.place(frame, &call.receiver)?;
            return self.change(frame, place, &name, call.args.iter())?.map_or_else(unknown, Ok);
        }
        // `collect::<Vec<_>>()` says less than what is expected.
        let expected = expected.or(written.as_ref().filter(|_| name == "collect"));
        // What the result tells of the receiver. `Value::Ok` stands for the `Result`.
        let of_receiver = match name.as_str() {
            "into" | "collect" => expected.and_then(array_for),
            "unwrap" | "expect" | "unwrap_or_else" | "unwrap_or_default" => {
                expected.filter(|it| **it == SCHEMA).cloned()
            }
            _ => None,
        };
        let receiver = self.eval(frame, &call.receiver, of_receiver.as_ref())?.loaded()?.known()?;
        let arguments: Vec<_> = call.args.iter().collect();
        let in_crate = self.tree.modules[frame.scope.module].in_crate;
        let value = match (receiver, name.as_str(), arguments.as_slice()) {
            (Value::Declared { ty, variant, fields }, ..)
                if let Some(member) = self.inherent(&ty, &name)? =>
            {
                let receiver = Argument::Given(Value::Declared { ty, variant, fields }, None);
                let all = [receiver].into_iter().chain(call.args.iter().map(Argument::Written));
                Some(self.invoke(frame, &member.item, member.scope, Some(all.collect()))?)
            }
            (Value::Generator, "subschema_for", []) => {
                written.map(|ty| self.subschema(&ty).map(Value::Json)).transpose()?
            }
            (
                Value::Ok(value) | Value::Option(Some(value)),
                "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default",
                _,
            ) => Some(*value),
            (Value::Option(None), "unwrap" | "expect", _) => {
                return decline(format!("`{name}` may be called on `None`"));
            }
            (Value::Option(None), "unwrap_or", [other]) => Some(self.eval(frame, other, expected)?),
            (Value::Option(None), "map" | "and_then", _) => Some(Value::Option(None)),
            (Value::Option(Some(inner)), "and_then", [function]) => {
                Some(self.apply(frame, function, *inner, expected)?)
            }
            (Value::Option(Some(inner)), "map", [function]) => {
                let item = if let Some(Ty::Option(item)) = expected { Some(&**item) } else { None };
                Some(Value::Option(Some(self.apply(frame, function, *inner, item)?.into())))
            }
            (Value::List(items), "map", [function]) => {
                let item = if let Some(Ty::List(item)) = expected { Some(&**item) } else { None };
                let mapped = items.into_iter().map(|it| self.apply(frame, function, it, item));
                Some(Value::List(mapped.collect::<EvalResult<_>>()?))
            }
            (Value::Written(kind @ "kube::Rule", mut rule), _, [argument]) => {
                let argument = self.eval(frame, argument, None)?;
                let entries = match name.as_str() {
                    "message" => {
                        object(&mut rule).retain(|key, _| !key.starts_with("message"));
                        self.serialize(&argument.convert(&Ty::Plain("kube::Message"))?)?
                    }
                    "reason" => {
                        json!({"reason": self.serialize(&argument.of_type(&Ty::Plain("kube::Reason"))?)?})
                    }
                    "field_path" => json!({"fieldPath": argument.into_text()?}),
                    "optional_old_self" => json!({"optionalOldSelf": argument.into_bool()?}),
                    _ => return needs_compiler(call),
                };
                object(&mut rule).extend(entries.as_object().cloned().unwrap_or_default());
                Some(Value::Written(kind, rule))
            }
            _ if self
                .tree
                .items
                .get(&in_crate)
                .is_some_and(|it| it.trait_members.contains(&name)) =>
            {
                return decline(format!("`{name}` may be that of one of the crate's traits"));
            }
            (Value::Integer(base), "pow", [exponent]) => match self.eval(frame, exponent, None)? {
                Value::Integer(it) => {
                    u32::try_from(it).ok().and_then(|it| base.checked_pow(it)).map(Value::Integer)
                }
                _ => None,
            },
            (receiver, _, []) => self.without_arguments(receiver, &name, expected)?,
            _ => None,
        };
        value.map_or_else(unknown, Ok)
    }

    pub(super) fn without_arguments(
        &mut self,
        receiver: Value,
        name: &str,
        expected: Option<&Ty>,
    ) -> EvalResult<Option<Value>> {
        let receiver = receiver.loaded()?;
        let length = match &receiver {
            Value::Text(text) => Some(text.len()),
            Value::List(all) | Value::Set(all) => Some(all.len()),
            Value::Map(all) if !receiver.is_waiting() => Some(all.len()),
            _ => None,
        };
        Ok(Some(match (name, receiver) {
            ("into", value) if expected.is_none() => Value::Unconverted(value.into()),
            ("into", value) | ("collect", value @ Value::List(_)) => {
                self.spend(value.weight().pow(2) / 1000)?;
                value.convert(told(expected)?)?
            }
            ("try_into", json @ Value::Json(_)) if expected == Some(&SCHEMA) => {
                Value::Ok(Value::Json(json.into_schema()?).into())
            }
            ("to_string", value @ (Value::Text(_) | Value::Integer(_) | Value::Bool(_))) => {
                Value::Text(value.shown()?)
            }
            ("clone" | "to_owned" | "to_vec" | "cloned" | "copied", value) => {
                self.copies_plainly(&value)?;
                value
            }
            ("as_str" | "into_owned", value @ Value::Text(_))
            | ("iter" | "into_iter", value @ Value::List(_))
            | ("to_value" | "as_value", value @ Value::Json(_))
            | ("get", value @ Value::Integer(_)) => value,
            ("as_secs" | "as_millis", Value::Written("Duration", json)) => {
                let part = |key| i128::from(json[key].as_u64().unwrap_or_default());
                let millis = part("secs") * 1000 + part("nanos") / 1_000_000;
                Value::Integer(if name == "as_secs" { part("secs") } else { millis })
            }
            ("is_none" | "is_some", Value::Option(it)) => {
                Value::Bool(it.is_some() == (name == "is_some"))
            }
            ("is_null", Value::Json(json)) => Value::Bool(json.is_null()),
            ("not", Value::Bool(it)) => Value::Bool(!it),
            ("is_empty", _) => return Ok(length.map(|it| Value::Bool(it == 0))),
            ("len", _) => return Ok(length.map(|it| Value::Integer(it as i128))),
            _ => return Ok(None),
        }))
    }

    fn copies_plainly(&mut self, value: &Value) -> EvalResult<()> {
        match value {
            Value::Declared { ty: Ty::Named(id, _), .. }
                if self.derive(*id, Library::Std, "Clone")?.is_none() =>
            {
                decline("the type's `Clone` is not derived")
            }
            Value::Declared { fields: all, .. } | Value::List(all) | Value::Tuple(all) => {
                all.iter().try_for_each(|it| self.copies_plainly(it))
            }
            Value::Lent(_) => decline("a `&mut` is copied"),
            Value::Option(Some(inner)) => self.copies_plainly(inner),
            Value::Map(all) => all.iter().try_for_each(|(_, it)| self.copies_plainly(it)),
            _ => Ok(()),
        }
    }

    /// The closure or function of a `map`.
    fn apply(
        &mut self,
        frame: &mut Frame,
        function: &Expr,
        item: Value,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        match function {
            Expr::Path(it) if frame.local(function).is_none() => self.call(
                frame,
                it.qself.as_ref(),
                &it.path,
                Some(vec![Argument::Given(item, None)]),
                expected,
            ),
            // An iterator is lazy, so only a closure that changes nothing can be run at once.
            Expr::Closure(it)
                if it.inputs.len() == 1 && matches!(it.output, syn::ReturnType::Default) =>
            {
                let mut inner = Frame::from(&frame.scope);
                for local in &frame.locals {
                    let value = Value::Unknown(Decline::new(format!(
                        "a closure captures `{}`",
                        local.name
                    )));
                    let (name, place) = (local.name.clone(), Place::new(value, None));
                    inner.locals.push(Local { name, place });
                }
                if !self.fits(&mut inner, &it.inputs[0], &item)? {
                    return needs_compiler(function);
                }
                self.eval(&mut inner, &it.body, expected)?.known()
            }
            _ => needs_compiler(function),
        }
    }
}
