//! Assignments, and the methods that change a value or lend a part of it.

use serde_json::Value as Json;
use syn::{Expr, UnOp};

use super::place::Place;
use super::value::insert;
use super::{Frame, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{Decline, EvalResult};
use crate::evaluate::schema::object;
use crate::evaluate::shape::{View, member_name};
use crate::evaluate::ty::{JSON, STRING, Ty};

/// The methods that take `&mut self`.
pub const CHANGING: [&str; 8] = [
    "as_array_mut",
    "as_object_mut",
    "ensure_object",
    "get_mut",
    "insert",
    "pointer_mut",
    "push",
    "remove",
];

impl Reader<'_> {
    /// What stands left of `=`, after `&mut`, or before a method that changes it.
    pub(super) fn place(&mut self, frame: &mut Frame, written: &Expr) -> EvalResult<Place> {
        let place = self.nested(|reader| reader.place_here(frame, written))?;
        let lent = place.edit(|value| match value {
            Value::Lent(target) => Some(Place::clone(target)),
            _ => None,
        });
        Ok(lent.unwrap_or(place))
    }

    fn place_here(&mut self, frame: &mut Frame, written: &Expr) -> EvalResult<Place> {
        if let Some(at) = frame.local(written) {
            return Ok(frame.locals[at].place.clone());
        }
        match written {
            Expr::Paren(it) => self.place(frame, &it.expr),
            Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => {
                let place = self.place(frame, &it.expr)?;
                match place.load()? {
                    Value::Declared { ty, .. } if self.has_member(&ty, "deref")? => {
                        needs_compiler(written)
                    }
                    _ => Ok(place),
                }
            }
            Expr::Field(it) => {
                let base = self.place(frame, &it.base)?;
                let Value::Declared { ty: Ty::Named(id, arguments), .. } = base.load()?.known()?
                else {
                    return needs_compiler(written);
                };
                let (shape, name) = (self.shape(id, View::Serde)?, member_name(&it.member));
                let Some(at) = shape.fields.list.iter().position(|it| it.member == name) else {
                    return needs_compiler(written);
                };
                Ok(base.field(at, self.ty(&self.scope(id, &arguments), &shape.fields.list[at].ty)))
            }
            Expr::Index(it) => {
                let base = self.place(frame, &it.expr)?;
                let key = self.eval(frame, &it.index, None)?;
                // A `Map` panics on a key that it lacks.
                let takes = |json: &Json, key: &str| match base.is_map {
                    true => json.get(key).is_some(),
                    false => json.is_object() || json.is_null(),
                };
                let can_have =
                    |key: &str| base.edit(|it| Some(takes(it.as_json()?, key))) == Some(true);
                match key {
                    Value::Text(key) if can_have(&key) => Ok(base.key(key)),
                    _ => needs_compiler(written),
                }
            }
            _ => Ok(Place::new(self.eval(frame, written, None)?.known()?, None)),
        }
    }

    pub(super) fn assign(&mut self, frame: &mut Frame, it: &syn::ExprAssign) -> EvalResult<Value> {
        // The right side comes first, since an index on the left adds its key. But only the left
        // tells the type of a variable or a field.
        let is_stable = is_variable_or_field(&it.left);
        let ty = if is_stable { self.place(frame, &it.left)?.ty } else { None };
        let new = self.eval(frame, &it.right, ty.as_ref())?.owned()?;
        let place = self.place(frame, &it.left)?;
        let new = if let Some(ty) = &place.ty { new.of_type(ty)? } else { new };
        let assigned = place.edit(|old| {
            let is_alike = std::mem::discriminant(old) == std::mem::discriminant(&new);
            is_alike.then(|| *old = new)
        });
        assigned.map_or_else(|| needs_compiler(it), |()| Ok(Value::unit()))
    }

    /// One of `CHANGING`. `None` if it is not that of a list, a map, JSON or a schema.
    pub(super) fn change<'a>(
        &mut self,
        frame: &mut Frame,
        place: Place,
        name: &str,
        arguments: impl Iterator<Item = &'a Expr>,
    ) -> EvalResult<Option<Value>> {
        let is_json = place.edit(|value| value.as_json().map(drop)).is_some();
        let types = match &place.ty {
            _ if is_json && name == "push" => vec![JSON],
            _ if is_json => vec![STRING, JSON],
            Some(Ty::List(item)) => vec![(**item).clone()],
            Some(Ty::Map(key, value)) => vec![(**key).clone(), (**value).clone()],
            _ => Vec::new(),
        };
        let each = |(at, it)| self.eval(frame, it, types.get(at))?.owned();
        let mut arguments =
            arguments.enumerate().map(each).collect::<EvalResult<Vec<_>>>()?.into_iter();
        let arguments = (arguments.next(), arguments.next());
        Ok(place.edit(|value| {
            match (value, name, arguments) {
                (Value::Json(json), "insert", (Some(Value::Text(key)), Some(Value::Json(it)))) => {
                    object(json).insert(key, it);
                }
                (Value::Json(json), "remove", (Some(Value::Text(key)), None)) => {
                    json.as_object_mut().and_then(|entries| entries.remove(&key));
                }
                (Value::Json(Json::Array(list)), "push", (Some(Value::Json(it)), None)) => {
                    list.push(it)
                }
                (Value::Json(json), _, (key, None)) => return lend(json, &place, name, key),
                (Value::Map(map), "insert", (Some(key), Some(it))) => insert(map, key, it),
                (Value::List(list), "push", (Some(it), None)) => list.push(it),
                _ => return None,
            }
            Some(Value::Unknown(Decline::new(format!("the result of `{name}` is used"))))
        }))
    }
}

fn is_variable_or_field(written: &Expr) -> bool {
    match written {
        Expr::Field(it) => is_variable_or_field(&it.base),
        Expr::Unary(it) => is_variable_or_field(&it.expr),
        _ => matches!(written, Expr::Path(_)),
    }
}

/// `json` is what lies at `place`.
fn lend(json: &mut Json, place: &Place, name: &str, argument: Option<Value>) -> Option<Value> {
    let lent = |place: Place| Value::Lent(place.into());
    let mut map = place.clone();
    map.is_map = true;
    let part = match (name, argument) {
        ("ensure_object", None) => {
            object(json);
            return Some(lent(map));
        }
        ("as_object_mut", None) => json.is_object().then_some(map),
        ("as_array_mut", None) => json.is_array().then(|| place.clone()),
        ("get_mut", Some(Value::Text(key))) => json.get(&key).map(|_| place.clone().key(key)),
        ("pointer_mut", Some(Value::Text(pointer))) if pointer.starts_with('/') => {
            let keys =
                pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
            json.pointer(&pointer).map(|_| keys.fold(place.clone(), Place::key))
        }
        _ => return None,
    };
    Some(Value::Option(part.map(|it| lent(it).into())))
}
