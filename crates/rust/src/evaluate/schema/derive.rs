//! `#[derive(JsonSchema)]` on structs, and what it shares with enums.

use serde_derive_internals::attr::Default as SerdeDefault;
use serde_json::{Value as Json, json};

use super::WRITE_SCHEMA;
use super::builtin::tuple;
use super::compose::{self, add_property, object, record};
use super::generics::{first_names, mentioned};
use super::keywords::{Keywords, With};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::eval::Value;
use crate::evaluate::shape::{Field, Fields, Shape, Style};
use crate::evaluate::ty::{STATE_SCHEMA, Scope, Ty};

/// A schema, and the attributes whose `extend` and `transform` are still to come. A newtype and
/// its field share one.
pub struct Draft<'a> {
    pub schema: Json,
    late: Vec<&'a Keywords>,
}

impl From<Json> for Draft<'_> {
    fn from(schema: Json) -> Self {
        Self { schema, late: Vec::new() }
    }
}

/// What gives a field its schema.
pub enum Source<'a> {
    Type(Ty),
    Function(&'a syn::Path),
}

/// The type to which the derive passes on every call.
pub fn forwarded(shape: &Shape) -> Option<&syn::Type> {
    let is_bare = |field: &&Field| field.keywords.adds_nothing() && field.keywords.with.is_none();
    let target = match &shape.keywords.with {
        Some(With::Type(ty)) => Some(&**ty),
        _ => transparent_field(shape).filter(is_bare).map(|field| &field.ty),
    };
    target.filter(|_| shape.keywords.adds_nothing())
}

fn transparent_field(shape: &Shape) -> Option<&Field> {
    shape.fields.list.iter().find(|field| field.attributes.transparent())
}

impl Reader<'_> {
    /// `only` is the one field of the struct that `KubeSchema` makes for a field with rules.
    pub(super) fn derived(
        &mut self,
        scope: &Scope,
        shape: &Shape,
        only: Option<&Field>,
    ) -> EvalResult<Json> {
        let serde = &shape.attributes;
        let (from, into) = (serde.type_from().or(serde.type_try_from()), serde.type_into());
        let proxy = if self.generator.is_writing { into } else { from };
        let mut draft = if shape.has_numbers {
            let numbers = self.discriminants(scope, shape)?;
            let numbers = numbers.iter().map(|it| self.serialize(it));
            json!({"type": "integer", "enum": numbers.collect::<EvalResult<Vec<_>>>()?}).into()
        } else if let Some(with) = &shape.keywords.with {
            let source = self.source(scope, with);
            self.schema_of(scope, &source, Self::schema)?.into()
        } else if let Some(field) = transparent_field(shape) {
            self.field(scope, field, Self::subschema)?
        } else if let Some(proxy) = proxy {
            let proxy = self.ty(scope, proxy);
            self.schema(&proxy)?.into()
        } else {
            let draft = match (&shape.variants, shape.fields.style) {
                (Some(variants), _) => self.variants(scope, shape, variants)?.into(),
                (None, Style::Struct) => {
                    let fields = only.map_or(shape.fields.list.as_slice(), std::slice::from_ref);
                    self.properties(scope, shape, fields, serde.default())?.into()
                }
                (None, _) => self.content(scope, shape, &shape.fields)?,
            };
            if from.or(into).is_some() { self.finish(scope, draft)?.into() } else { draft }
        };
        self.annotate(scope, &shape.keywords, &mut draft)?;
        self.finish(scope, draft)
    }

    pub(super) fn annotate<'a>(
        &mut self,
        scope: &Scope,
        keywords: &'a Keywords,
        draft: &mut Draft<'a>,
    ) -> EvalResult<()> {
        self.describe(scope, keywords, &mut draft.schema)?;
        if !self.is_schemars_from(2, 1) {
            return self.extend(scope, keywords, &mut draft.schema);
        }
        draft.late.push(keywords);
        Ok(())
    }

    pub(super) fn finish(&mut self, scope: &Scope, mut draft: Draft) -> EvalResult<Json> {
        draft
            .late
            .iter()
            .try_for_each(|keywords| self.extend(scope, keywords, &mut draft.schema))?;
        Ok(draft.schema)
    }

    pub(super) fn source<'a>(&mut self, scope: &Scope, with: &'a With) -> Source<'a> {
        match with {
            With::Type(ty) => Source::Type(self.ty(scope, ty)),
            With::Function(path) => Source::Function(path),
        }
    }

    fn source_of<'a>(&mut self, scope: &Scope, field: &'a Field) -> Source<'a> {
        match &field.keywords.with {
            Some(with) => self.source(scope, with),
            None => Source::Type(self.ty(scope, &field.ty)),
        }
    }

    pub(super) fn schema_of(
        &mut self,
        scope: &Scope,
        source: &Source,
        of_type: fn(&mut Self, &Ty) -> EvalResult<Json>,
    ) -> EvalResult<Json> {
        match source {
            Source::Type(ty) => of_type(self, ty),
            Source::Function(path) => {
                let schema = self.call_path(scope, path, vec![Value::Generator], None);
                schema.and_then(Value::into_schema).help(WRITE_SCHEMA)
            }
        }
    }

    /// The fields of a variant, or of a struct without names.
    pub(super) fn content<'a>(
        &mut self,
        scope: &Scope,
        shape: &Shape,
        fields: &'a Fields,
    ) -> EvalResult<Draft<'a>> {
        Ok(match (fields.style, fields.list.as_slice()) {
            (Style::Newtype, [field]) => self.field(scope, field, Self::subschema)?,
            (Style::Unit | Style::Newtype, _) => json!({"type": "null"}).into(),
            (Style::Struct, list) => {
                self.properties(scope, shape, list, &SerdeDefault::None)?.into()
            }
            (Style::Tuple, list) => {
                let mut items = Vec::new();
                for field in list {
                    if !self.skips(field) {
                        let draft = self.field(scope, field, Self::subschema)?;
                        items.push(self.finish(scope, draft)?);
                    }
                }
                tuple(items).into()
            }
        })
    }

    fn skips(&self, field: &Field) -> bool {
        let serde = &field.attributes;
        if self.generator.is_writing {
            serde.skip_serializing()
        } else {
            serde.skip_deserializing()
        }
    }

    pub(super) fn field<'a>(
        &mut self,
        scope: &Scope,
        field: &'a Field,
        of_type: fn(&mut Self, &Ty) -> EvalResult<Json>,
    ) -> EvalResult<Draft<'a>> {
        let source = self.source_of(scope, field);
        self.field_from(scope, field, &source, of_type)
    }

    fn field_from<'a>(
        &mut self,
        scope: &Scope,
        field: &'a Field,
        source: &Source,
        of_type: fn(&mut Self, &Ty) -> EvalResult<Json>,
    ) -> EvalResult<Draft<'a>> {
        let Field { keywords, attributes: serde, .. } = field;
        let of_type = if keywords.checks.is_required { Self::unwrapped } else { of_type };
        let mut draft = Draft::from(self.schema_of(scope, source, of_type)?);
        self.annotate(scope, keywords, &mut draft)?;
        self.check(scope, &keywords.checks, &mut draft.schema)?;
        for (key, holds) in
            [("readOnly", serde.skip_deserializing()), ("writeOnly", serde.skip_serializing())]
        {
            if holds {
                object(&mut draft.schema).insert(key.into(), true.into());
            }
        }
        Ok(draft)
    }

    fn properties(
        &mut self,
        scope: &Scope,
        shape: &Shape,
        fields: &[Field],
        default: &SerdeDefault,
    ) -> EvalResult<Json> {
        let mut schema = record([], shape.attributes.deny_unknown_fields());
        let whole = match (default, &scope.own) {
            (SerdeDefault::Path(function), own) => {
                Some(self.call_path(scope, &function.path, Vec::new(), own.as_ref()))
            }
            (SerdeDefault::Default, Some(own)) => Some(self.default_by_name(own)),
            _ => None,
        };
        let whole = whole.map(|value| value.unwrap_or_else(Value::Unknown));
        for field in fields {
            if !self.skips(field) {
                let added = self.add_field(scope, field, whole.as_ref(), &mut schema);
                self.at_field(added, scope, field, Some(STATE_SCHEMA))
                    .item(|| format!("{}.{}", shape.name.read, field.member))?;
            }
        }
        Ok(schema)
    }

    /// What fails within a dependency is reported at the local field that leads there. Advice about
    /// the dependency's own code gives way to `help`.
    fn at_field<T>(
        &self,
        mut outcome: EvalResult<T>,
        scope: &Scope,
        field: &Field,
        help: Option<&str>,
    ) -> EvalResult<T> {
        if let Err(decline) = &mut outcome
            && self.tree.is_local(scope.module)
            && decline.site.as_ref().is_some_and(|(file, _)| !self.tree.files.contains(file))
        {
            let within = decline.item.take().map(|item| format!("in a dependency's `{item}`, "));
            decline.reason.insert_str(0, &within.unwrap_or_default());
            (decline.help, decline.site) = (help.map(String::from), None);
        }
        outcome.at(&scope.file, field.line)
    }

    fn add_field(
        &mut self,
        scope: &Scope,
        field: &Field,
        whole: Option<&Value>,
        schema: &mut Json,
    ) -> EvalResult<()> {
        let (serde, source) = (&field.attributes, self.source_of(scope, field));
        let is_option = matches!(&source, Source::Type(ty) if self.is_option(ty)?)
            && !field.keywords.checks.is_required;
        if serde.flatten() {
            let mut inner = self.schema_of(scope, &source, Self::unwrapped)?;
            if self.is_schemars_from(1, 0) {
                compose::units_as_properties(&mut inner);
            }
            if is_option {
                inner.as_object_mut().map(|keywords| keywords.remove("required"));
            }
            if is_option && self.is_schemars_from(1, 0) {
                compose::allow_no_variant(&mut inner);
            }
            compose::open(&mut inner);
            compose::flatten(schema, inner);
            return Ok(());
        }
        let mut draft = self.field_from(scope, field, &source, Self::subschema)?;
        let has_default = whole.is_some() || !serde.default().is_none();
        if has_default && !serde.skip_serializing() {
            let mut default = self.field_default(scope, field, whole);
            // The default has the written type, whichever gives the schema.
            if let Err(decline) = &mut default {
                decline.help.take_if(|it| it == STATE_SCHEMA);
            }
            if let Some(default) = self.at_field(default, scope, field, None)? {
                object(&mut draft.schema).insert("default".into(), default);
            }
        }
        let is_optional = match self.generator.is_writing {
            true => serde.skip_serializing_if().is_some(),
            false => has_default || is_option,
        };
        let property = self.finish(scope, draft)?;
        add_property(schema, self.generator.pick(&field.name).as_str(), property, !is_optional);
        Ok(())
    }

    fn field_default(
        &mut self,
        scope: &Scope,
        field: &Field,
        whole: Option<&Value>,
    ) -> EvalResult<Option<Json>> {
        let ty = self.ty(scope, &field.ty);
        let value = match (field.attributes.default(), whole) {
            (SerdeDefault::Path(function), _) => {
                self.call_path(scope, &function.path, Vec::new(), Some(&ty))
            }
            (SerdeDefault::None, Some(whole)) => self.field_of(whole, &field.member),
            _ => self.default_by_name(&ty),
        };
        let value = value.help("write out the value that it gives")?;
        let help = "test the value with `==`, `matches!` or `is_empty`";
        if self.is_omitted(scope, field, &value, &ty).help(help)? {
            return Ok(None);
        } else if let Some(function) = field.attributes.serialize_with() {
            return self.written_with(scope, &function.path, &value).map(Some);
        }
        // schemars leaves out a default whose type it cannot see to implement `Serialize`.
        let Some(Ty::Named(id, _)) = &scope.own else { return Ok(None) };
        let is_generic_itself =
            !scope.parameters.is_empty() && first_names(&field.ty).contains("Self");
        if is_generic_itself || !mentioned(scope, &field.ty).is_empty() {
            return self.generic_default(*id, scope, field, &value);
        }
        let is_proven = self.writes_field(*id, field)?;
        if !is_proven && !self.is_serializable(&ty)? {
            return decline("the field's type may not implement `Serialize`")
                .help("derive `Serialize` for the struct");
        }
        self.serialize(&value).map(Some)
    }
}
