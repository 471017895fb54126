//! `Serialize`, derived or built in.

use proc_macro2::TokenTree;
use serde_derive_internals::attr::{Identifier, TagType};
use serde_json::{Map, Value as Json};

use super::Value;
use super::calls::Argument;
use super::value::json_integer;
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::names::Library;
use crate::evaluate::shape::{Field, Fields, Shape, Style, View};
use crate::evaluate::ty::{Scope, Ty};
use crate::syntax::tree::{DeclarationId, Origin};

const SERIALIZE: Option<(Library, &str)> = Some((Library::Serde, "Serialize"));

impl Reader<'_> {
    /// Whether `skip_serializing_if` holds.
    pub fn is_omitted(
        &mut self,
        scope: &Scope,
        field: &Field,
        value: &Value,
        ty: &Ty,
    ) -> EvalResult<bool> {
        let Some(test) = field.attributes.skip_serializing_if() else { return Ok(false) };
        self.spend(value.weight())?;
        let arguments = vec![Argument::Given(value.clone().known()?, Some(ty))];
        self.call(&mut scope.into(), test.qself.as_ref(), &test.path, Some(arguments), None)?
            .into_bool()
    }

    /// Whether the type derives `Serialize` in a way that needs it of this field.
    pub fn writes_field(&mut self, id: DeclarationId, field: &Field) -> EvalResult<bool> {
        if self.derive(id, Library::Serde, "Serialize")?.is_none() {
            return Ok(false);
        }
        let shape = self.shape(id, View::Serde)?;
        let variants = shape.variants.iter().flatten();
        let variants = variants.filter(|it| {
            !it.attributes.skip_serializing() && it.attributes.serialize_with().is_none()
        });
        let mut fields = shape.fields.list.iter().chain(variants.flat_map(|it| &it.fields.list));
        let same = fields.find(|it| (it.line, &it.member) == (field.line, &field.member));
        Ok(shape.attributes.type_into().is_none()
            && same.is_some_and(|it| {
                !it.attributes.skip_serializing() && it.attributes.serialize_with().is_none()
            }))
    }

    /// Whether the type certainly implements `Serialize`.
    pub fn is_serializable(&mut self, ty: &Ty) -> EvalResult<bool> {
        self.spend(1)?;
        let parts = match ty {
            Ty::Plain(name) => return Ok(!name.contains("::") || name.starts_with("serde_json")),
            Ty::Number(_) => return Ok(true),
            Ty::Option(it) | Ty::List(it) | Ty::Set(it) | Ty::Array(it, _) => vec![(**it).clone()],
            Ty::Map(key, value) => vec![(**key).clone(), (**value).clone()],
            Ty::Tuple(all) => all.to_vec(),
            Ty::Named(id, all)
                if self.derive(*id, Library::Serde, "Serialize")?.is_some()
                    && self.shape(*id, View::Serde)?.attributes.remote().is_none() =>
            {
                all.to_vec()
            }
            Ty::Named(id, all) if all.is_empty() => {
                return Ok(self.member(ty, "serialize", SERIALIZE)?.is_some()
                    || self.shape(*id, View::Serde)?.has_numbers);
            }
            _ => return Ok(false),
        };
        parts.iter().try_fold(true, |so_far, it| Ok(so_far && self.is_serializable(it)?))
    }

    /// The number of each variant.
    pub fn discriminants(&mut self, scope: &Scope, shape: &Shape) -> EvalResult<Vec<Value>> {
        let mut numbers = Vec::new();
        for variant in shape.variants.iter().flatten() {
            numbers.push(match (&variant.discriminant, numbers.last()) {
                (Some(written), _) => self.value(scope, written, None)?,
                (None, Some(Value::Integer(last))) => Value::Integer(last.saturating_add(1)),
                (None, _) => Value::Integer(0),
            });
        }
        Ok(numbers)
    }

    /// `serde_json::to_value`.
    pub fn serialize(&mut self, value: &Value) -> EvalResult<Json> {
        self.nested(|reader| {
            Ok(match value {
                Value::Bool(it) => (*it).into(),
                Value::Integer(it) => json_integer(*it)?,
                Value::Float(it) => (*it).into(),
                Value::Single(it) => reader.single(*it)?,
                Value::Text(text) => text.as_str().into(),
                Value::Option(None) => Json::Null,
                Value::Option(Some(inner)) => reader.serialize(inner)?,
                Value::Tuple(items) if items.is_empty() => Json::Null,
                Value::List(all) | Value::Set(all) | Value::Tuple(all) => {
                    all.iter().map(|it| reader.serialize(it)).collect::<EvalResult<_>>()?
                }
                Value::Map(entries) => {
                    let mut object = Map::new();
                    for (key, value) in entries {
                        let key = match (key, reader.serialize(key)?) {
                            (Value::Integer(number), _) => number.to_string(),
                            (Value::Text(_) | Value::Declared { .. }, Json::String(key)) => key,
                            _ => return decline("a key is neither a string nor an integer"),
                        };
                        object.insert(key, reader.serialize(value)?);
                    }
                    object.into()
                }
                Value::Json(json) | Value::Written(_, json) => json.clone(),
                Value::Declared { ty: ty @ Ty::Named(id, arguments), variant, fields } => {
                    let (scope, declaration) =
                        (reader.scope(*id, arguments), reader.tree.declarations[*id].clone());
                    reader
                        .serialize_declared(*id, ty, &scope, *variant, fields)
                        .at(&declaration.file, declaration.line)?
                }
                Value::Lent(place) => reader.serialize(&place.load()?)?,
                Value::Unconverted(_) => return decline("the value's type is left to inference"),
                Value::Unknown(decline) => return Err(decline.clone()),
                _ => return decline("the value cannot be written as JSON"),
            })
        })
    }

    /// serde_json widens an `f32`, unless `arbitrary_precision` makes it keep its digits.
    fn single(&mut self, number: f32) -> EvalResult<Json> {
        let is_alike = number.to_string().parse() == Ok(f64::from(number));
        for id in self.graph.reachable().into_iter().filter(|_| !is_alike) {
            if self.graph.packages[id].name == "serde_json"
                && let Some(features) = self.graph.features(id)?
                && features.on.union(&features.undecided).any(|it| it == "arbitrary_precision")
            {
                return decline("an `f32` depends on serde_json's `arbitrary_precision`")
                    .help("use `f64`");
            }
        }
        Ok(f64::from(number).into())
    }

    fn serialize_declared(
        &mut self,
        id: DeclarationId,
        ty: &Ty,
        scope: &Scope,
        variant: usize,
        values: &[Value],
    ) -> EvalResult<Json> {
        let shape = self.shape(id, View::Serde)?;
        let (serde, name) = (&shape.attributes, &shape.name.written);
        if self.tree.crate_of(scope.module).origin == Origin::Openapi {
            return self.of_openapi(id, ty, &shape, values);
        } else if shape.has_numbers
            && let Some(number) = self.discriminants(scope, &shape)?.get(variant)
        {
            return self.serialize(number);
        } else if self.derive(id, Library::Serde, "Serialize")?.is_none() {
            return decline(format!("the `Serialize` of `{name}` is not derived"));
        } else if serde.type_into().is_some()
            || serde.remote().is_some()
            || !matches!(serde.identifier(), Identifier::No)
        {
            return decline(format!("`{name}` is written as another type"));
        }
        let Some(variant) = shape.variants.as_ref().and_then(|all| all.get(variant)) else {
            let mut fields = shape.fields.list.iter().zip(values);
            if let Some((field, value)) = fields.find(|(field, _)| field.attributes.transparent()) {
                return self.field_value(scope, field, value);
            }
            let content = self.fields(scope, &shape.fields, values)?;
            return if let TagType::Internal { tag } = serde.tag() {
                tagged(tag, name, content)
            } else {
                Ok(content)
            };
        };
        let is_skipped = |it: &Field| {
            matches!(variant.fields.style, Style::Newtype) && it.attributes.skip_serializing()
        };
        if variant.attributes.skip_serializing()
            || variant.attributes.serialize_with().is_some()
            || variant.fields.list.iter().any(is_skipped)
        {
            return decline(format!(
                "the variant `{}` is not written in the usual way",
                variant.ident
            ));
        }
        let (name, content) = (&variant.name.written, self.fields(scope, &variant.fields, values)?);
        let is_unit = matches!(variant.fields.style, Style::Unit);
        match serde.tag() {
            _ if variant.attributes.untagged() => Ok(content),
            TagType::None => Ok(content),
            TagType::External if is_unit => Ok(name.as_str().into()),
            TagType::External => Ok(Map::from_iter([(name.clone(), content)]).into()),
            TagType::Internal { tag } | TagType::Adjacent { tag, .. } if is_unit => {
                tagged(tag, name, Map::new().into())
            }
            TagType::Internal { .. }
                if matches!(values, [Value::Option(_)])
                    && matches!(variant.fields.style, Style::Newtype) =>
            {
                decline("serde cannot tag an `Option`")
            }
            TagType::Internal { tag } => tagged(tag, name, content),
            TagType::Adjacent { tag, content: key } => {
                tagged(tag, name, Map::from_iter([(key.clone(), content)]).into())
            }
        }
    }

    fn field_value(&mut self, scope: &Scope, field: &Field, value: &Value) -> EvalResult<Json> {
        match field.attributes.serialize_with() {
            Some(function) => {
                self.written_with(scope, &function.path, value).at(&scope.file, field.line)
            }
            None => self.serialize(value),
        }
    }

    fn fields(&mut self, scope: &Scope, fields: &Fields, values: &[Value]) -> EvalResult<Json> {
        let (mut list, mut object) = (Vec::new(), Map::new());
        for (field, value) in fields.list.iter().zip(values) {
            let ty = self.ty(scope, &field.ty);
            match fields.style {
                Style::Newtype => return self.field_value(scope, field, value),
                _ if field.attributes.skip_serializing()
                    || self.is_omitted(scope, field, value, &ty)? => {}
                Style::Struct if field.attributes.flatten() => {
                    match self.field_value(scope, field, value)? {
                        Json::Object(more) => object.extend(more),
                        _ if *value == Value::Option(None) => {}
                        Json::String(name) if self.is_unit_variant(value)? => {
                            drop(object.insert(name, Json::Null))
                        }
                        _ => {
                            return decline(format!(
                                "the flattened `{}` is not written as an object",
                                field.member
                            ));
                        }
                    }
                }
                Style::Struct => drop(
                    object
                        .insert(field.name.written.clone(), self.field_value(scope, field, value)?),
                ),
                _ => list.push(self.field_value(scope, field, value)?),
            }
        }
        Ok(match fields.style {
            Style::Struct => object.into(),
            Style::Tuple => list.into(),
            _ => Json::Null,
        })
    }

    fn is_unit_variant(&mut self, value: &Value) -> EvalResult<bool> {
        match value {
            Value::Option(Some(inner)) => self.is_unit_variant(inner),
            Value::Declared { ty: Ty::Named(id, _), fields, .. } => {
                Ok(fields.is_empty() && self.shape(*id, View::Serde)?.variants.is_some())
            }
            _ => Ok(false),
        }
    }

    /// k8s-openapi writes its impls out. A struct's names itself and then each field, in order.
    /// A resource's starts with `apiVersion` and `kind` instead.
    fn of_openapi(
        &mut self,
        id: DeclarationId,
        ty: &Ty,
        shape: &Shape,
        values: &[Value],
    ) -> EvalResult<Json> {
        let name = shape.name.written.as_str();
        if let ("IntOrString" | "Quantity" | "JSON" | "RawExtension" | "FieldsV1", [inner]) =
            (name, values)
        {
            return self.serialize(inner);
        }
        let mut pending =
            self.member(ty, "serialize", SERIALIZE)?.map(|it| it.item.body()).unwrap_or_default();
        let mut keys = Vec::new();
        while let Some(token) = pending.pop() {
            match token {
                TokenTree::Group(group) => pending.extend(group.stream()),
                TokenTree::Literal(it) if let syn::Lit::Str(key) = syn::Lit::new(it.clone()) => {
                    keys.push(key.value())
                }
                _ => {}
            }
        }
        let mut object = Map::new();
        for (key, constant) in [("apiVersion", "API_VERSION"), ("kind", "KIND")] {
            if keys.pop_if(|it| it == key).is_some() {
                object.insert(key.into(), self.resource_constant(id, constant)?.into());
            }
        }
        let is_resource = object.len() == 2 && object.values().all(Json::is_string);
        if !matches!(shape.fields.style, Style::Struct)
            || !(is_resource || (object.is_empty() && keys.pop().as_deref() == Some(name)))
            || keys.len() != values.len()
        {
            return decline(format!("how k8s-openapi writes `{name}` is not built in"));
        }
        for (key, value) in keys.into_iter().rev().zip(values) {
            if *value != Value::Option(None) {
                object.insert(key, self.serialize(value)?);
            }
        }
        Ok(object.into())
    }
}

fn tagged(tag: &str, name: &str, content: Json) -> EvalResult<Json> {
    let Json::Object(mut object) = content else { return decline("only an object can have a tag") };
    object.entry(tag).or_insert(name.into());
    Ok(object.into())
}
