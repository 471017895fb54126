//! `Default`, derived, written out or built in.

use serde_json::{Map, Value as Json};

use super::Value;
use super::value::integer_range;
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::names::Library;
use crate::evaluate::shape::View;
use crate::evaluate::ty::{Scope, Ty};
use crate::syntax::tree::DeclarationId;

impl Reader<'_> {
    /// `<T>::default()`, which a function of the type's own would hide.
    pub fn default_by_name(&mut self, ty: &Ty) -> EvalResult<Value> {
        match self.inherent(ty, "default")? {
            Some(own) => decline("the type has a `default` of its own")
                .help("implement `Default` in its place")
                .at(&own.item.file, own.item.head.line),
            None => self.default(ty),
        }
    }

    /// `Default::default()`.
    pub(super) fn default(&mut self, ty: &Ty) -> EvalResult<Value> {
        self.nested(|reader| {
            Ok(match ty {
                Ty::Plain("bool") => Value::Bool(false),
                Ty::Plain("f32") => Value::Single(0.0),
                Ty::Plain("f64") => Value::Float(0.0),
                Ty::Plain("String" | "PathBuf") => Value::Text(String::new()),
                Ty::Plain("Duration") => Value::duration(0),
                Ty::Plain("serde_json::Value") => Value::Json(Json::Null),
                Ty::Plain("schemars::Schema") => Value::Json(Map::new().into()),
                Ty::Plain(name) if integer_range(name).is_some() => Value::Integer(0),
                Ty::Plain(name) => {
                    return decline(format!("the default of `{name}` is not built in"));
                }
                Ty::Option(_) => Value::Option(None),
                Ty::List(_) => Value::List(Vec::new()),
                Ty::Set(_) => Value::Set(Vec::new()),
                Ty::Map(..) => Value::Map(Vec::new()),
                Ty::Array(item, length) => Value::List(
                    (0..*length).map(|_| reader.default(item)).collect::<EvalResult<_>>()?,
                ),
                Ty::Tuple(items) => Value::Tuple(
                    items.iter().map(|it| reader.default(it)).collect::<EvalResult<_>>()?,
                ),
                Ty::Shared(inner) => reader.default(inner)?,
                Ty::Named(id, arguments) => {
                    reader.declared_default(*id, &reader.scope(*id, arguments), ty)?
                }
                Ty::Number(_) => return decline("a constant has no default"),
                Ty::Unknown(decline) => return Err(decline.clone()),
            })
        })
    }

    fn declared_default(&mut self, id: DeclarationId, scope: &Scope, ty: &Ty) -> EvalResult<Value> {
        if self.derive(id, Library::Std, "Default")?.is_none() {
            return match self.member(ty, "default", Some((Library::Std, "Default")))? {
                Some(member) => self.call_member(member, Vec::new()),
                None => decline(format!(
                    "no derive or `impl` of `Default` is written for `{}`",
                    self.tree.declarations[id].name
                )),
            };
        }
        let shape = self.shape(id, View::Serde)?;
        let Some(variant) =
            shape.variants.as_ref().map_or(Some(0), |all| all.iter().position(|it| it.is_default))
        else {
            return decline("no variant has `#[default]`");
        };
        let fields = shape.fields_of(variant).list.iter().map(|field| {
            let ty = self.ty(scope, &field.ty);
            self.default(&ty).unwrap_or_else(Value::Unknown)
        });
        Ok(Value::Declared { fields: fields.collect(), ty: ty.clone(), variant })
    }
}
