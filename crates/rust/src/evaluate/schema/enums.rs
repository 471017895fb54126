//! `#[derive(JsonSchema)]` on enums, in each of serde's representations.

use serde_derive_internals::attr::TagType;
use serde_json::{Value as Json, json};

use super::compose::{self, constant, record};
use super::derive::Draft;
use super::keywords::With;
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::shape::{Shape, Style, Variant};
use crate::evaluate::ty::{Scope, Ty};

/// It has no content, not even by `with`.
fn is_unit(variant: &Variant) -> bool {
    matches!(variant.fields.style, Style::Unit) && variant.keywords.with.is_none()
}

impl Reader<'_> {
    pub(super) fn variants(
        &mut self,
        scope: &Scope,
        shape: &Shape,
        all: &[Variant],
    ) -> EvalResult<Json> {
        if all.is_empty() {
            return Ok(false.into());
        }
        let tag = shape.attributes.tag();
        let is_writing = self.generator.is_writing;
        let is_kept = |it: &&Variant| match is_writing {
            true => !it.attributes.skip_serializing(),
            false => !it.attributes.skip_deserializing(),
        };
        // Bare names share one schema.
        let (bare, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| {
            matches!(tag, TagType::External)
                && is_unit(it)
                && it.keywords.adds_nothing()
                && !it.attributes.untagged()
        });
        let names: Vec<_> =
            bare.iter().copied().filter(is_kept).map(|it| self.generator.pick(&it.name)).collect();
        let names = json!({"type": "string", "enum": names});
        if others.is_empty() {
            return Ok(names);
        }
        let mut branches = Vec::from_iter((!bare.is_empty()).then_some(names));
        for variant in others.into_iter().filter(is_kept) {
            let tag = if variant.attributes.untagged() { &TagType::None } else { tag };
            let mut draft = self.variant(scope, shape, variant, tag)?;
            self.annotate(scope, &variant.keywords, &mut draft)?;
            branches.push(self.finish(scope, draft)?);
        }
        let may_overlap =
            matches!(tag, TagType::None) || all.iter().any(|it| it.attributes.untagged());
        Ok(compose::with(if may_overlap { "anyOf" } else { "oneOf" }, branches))
    }

    fn variant<'a>(
        &mut self,
        scope: &Scope,
        shape: &Shape,
        variant: &'a Variant,
        tag: &TagType,
    ) -> EvalResult<Draft<'a>> {
        let name = self.generator.pick(&variant.name);
        let is_closed = shape.attributes.deny_unknown_fields();
        let is_internal = matches!(tag, TagType::Internal { .. });
        let mut draft =
            match (&variant.keywords.with, variant.fields.style, variant.fields.list.as_slice()) {
                (Some(with), ..) => {
                    let source = self.source(scope, with);
                    self.schema_of(
                        scope,
                        &source,
                        if is_internal { Self::schema } else { Self::subschema },
                    )?
                    .into()
                }
                (None, Style::Newtype, [field]) if is_internal => {
                    if matches!(field.keywords.with, Some(With::Function(_))) {
                        return decline("a tagged newtype variant has `schema_with` on its field")
                            .help("put it on the variant");
                    }
                    self.field(scope, field, Self::beside_tag)?
                }
                _ => self.content(scope, shape, &variant.fields)?,
            };
        Ok(match tag {
            TagType::None => draft,
            TagType::Internal { tag } => {
                compose::add_tag(&mut draft.schema, tag, name, is_closed);
                draft
            }
            TagType::External if is_unit(variant) => constant(name).into(),
            TagType::External => record([(name.as_str(), self.finish(scope, draft)?)], true).into(),
            TagType::Adjacent { tag, content } => {
                let content = (content.as_str(), self.finish(scope, draft)?);
                let content = (!is_unit(variant)).then_some(content);
                record([(tag.as_str(), constant(name))].into_iter().chain(content), is_closed)
                    .into()
            }
        })
    }

    /// A reference, unless its target would refuse the tag.
    fn beside_tag(&mut self, ty: &Ty) -> EvalResult<Json> {
        let mut schema = self.schema(ty)?;
        let stays = compose::open_branches(&mut schema)
            || compose::is_closed(&schema)
            || schema["type"] == "null"
            || self.generator.inlines_within.is_some()
            || self.is_inline(ty)?;
        if stays { Ok(schema) } else { self.subschema(ty) }
    }
}
