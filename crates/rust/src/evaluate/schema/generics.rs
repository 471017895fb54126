//! What type parameters do to a derived schema: its name, its id and its defaults.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use syn::visit::Visit;

use super::keywords::With;
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::eval::Value;
use crate::evaluate::names::{Library, Named, Namespace, names_of};
use crate::evaluate::shape::{Field, Shape, View};
use crate::evaluate::ty::Scope;
use crate::syntax::tree::DeclarationId;

impl Reader<'_> {
    /// schemars' impl is generic, so it knows of a parameter only what the type's bounds say.
    pub(super) fn generic_default(
        &mut self,
        id: DeclarationId,
        scope: &Scope,
        field: &Field,
        value: &Value,
    ) -> EvalResult<Option<Json>> {
        let (generics, mut bounds) = (self.tree.declarations[id].generics.clone(), Vec::new());
        for parameter in generics.type_params() {
            let mut names = Vec::new();
            for bound in &parameter.bounds {
                let syn::TypeParamBound::Trait(bound) = bound else { continue };
                names.push(
                    match self.resolve(scope.module, &names_of(&bound.path), Namespace::Type)? {
                        Named::External(it) if it.library != Library::Kube => it.name().to_owned(),
                        _ => return decline("a bound of the type may imply `Serialize`"),
                    },
                );
            }
            bounds.push(names.iter().any(|name| name == "Serialize"));
        }
        let shape = self.shape(id, View::Schemars)?;
        let mut fields = shape
            .fields
            .list
            .iter()
            .chain(shape.variants.iter().flatten().flat_map(|it| &it.fields.list));
        let is_plain = generics.where_clause.is_none()
            && !shape.keywords.has_bound
            && fields.all(|it| !it.keywords.has_bound);
        let ty = self.ty(scope, &field.ty);
        let is_wrapped = |ty: &syn::Type| {
            let text = quote::ToTokens::to_token_stream(ty).to_string();
            let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
            words.all(|it| {
                scope.parameters.iter().any(|(parameter, _)| parameter == it)
                    || ["Option", "Vec", "Box", "BTreeMap", "HashMap", "String"].contains(&it)
            })
        };
        if is_plain && !bounds.contains(&true) && is_wrapped(&field.ty) {
            Ok(None)
        } else if !bounds.contains(&false) && is_wrapped(&field.ty) && self.is_serializable(&ty)? {
            self.serialize(value).map(Some)
        } else {
            decline("whether a generic default is in the schema depends on trait bounds")
        }
    }

    pub(super) fn derived_name(
        &mut self,
        id: DeclarationId,
        scope: &Scope,
        shape: &Shape,
        is_id: bool,
    ) -> EvalResult<String> {
        let remote = shape.attributes.remote().and_then(|path| path.segments.last());
        let remote = remote.filter(|_| !shape.keywords.is_renamed).map(|it| it.ident.to_string());
        let mut name = remote.unwrap_or_else(|| shape.name.read.clone());
        let in_name: Vec<_> = (scope.parameters.iter())
            .filter(|(parameter, _)| {
                shape.keywords.is_renamed && name.contains(&format!("{{{parameter}}}"))
            })
            .collect();
        if shape.keywords.is_renamed && name.contains("{{") {
            return decline("the schema's name has an escaped brace");
        } else if !is_id {
            for (parameter, ty) in in_name {
                name = name.replace(&format!("{{{parameter}}}"), &self.schema_name(ty, false)?);
            }
            return Ok(name);
        }
        let module = self.tree.modules[scope.module].path.clone();
        if scope.parameters.is_empty() {
            return Ok(format!("{module}::{name}"));
        }
        // The id has the constants, then the types that some field's schema depends on.
        let generics = &self.tree.declarations[id].generics;
        let constants: BTreeSet<_> =
            generics.const_params().map(|it| it.ident.to_string()).collect();
        let mut types: BTreeSet<_> =
            in_name.iter().map(|(parameter, _)| parameter.clone()).collect();
        let variants = shape.variants.iter().flatten();
        let variants = variants
            .filter(|it| !(it.attributes.skip_serializing() && it.attributes.skip_deserializing()));
        for field in shape.fields.list.iter().chain(variants.flat_map(|it| &it.fields.list)) {
            match &field.keywords.with {
                _ if field.attributes.skip_serializing()
                    && field.attributes.skip_deserializing() => {}
                Some(With::Function(_)) => {}
                Some(With::Type(ty)) => types.extend(mentioned(scope, ty)),
                None => types.extend(mentioned(scope, &field.ty)),
            }
        }
        let relevant = constants.iter().chain(types.difference(&constants));
        let ids =
            relevant.filter_map(|it| scope.parameter(it)).map(|ty| self.schema_name(ty, true));
        let ids = ids.collect::<EvalResult<Vec<_>>>()?;
        Ok(if ids.is_empty() {
            format!("{module}::{name}")
        } else {
            format!("{module}::{name}<{}>", ids.concat())
        })
    }
}

/// The parameters in a type.
pub(super) fn mentioned(scope: &Scope, ty: &syn::Type) -> BTreeSet<String> {
    let mut names = first_names(ty);
    names.retain(|name| scope.parameters.iter().any(|(parameter, _)| parameter == name));
    names
}

/// What the paths in a type start with, apart from those within `PhantomData`.
pub(super) fn first_names(ty: &syn::Type) -> BTreeSet<String> {
    struct FirstNames(BTreeSet<String>);

    impl Visit<'_> for FirstNames {
        fn visit_path(&mut self, path: &syn::Path) {
            if path.segments.last().is_some_and(|it| it.ident != "PhantomData") {
                let first = path.segments.first().filter(|_| path.leading_colon.is_none());
                self.0.extend(first.map(|it| it.ident.to_string()));
                syn::visit::visit_path(self, path);
            }
        }
    }

    let mut names = FirstNames(BTreeSet::new());
    names.visit_type(ty);
    names.0
}
