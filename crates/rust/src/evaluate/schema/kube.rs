//! kube's derives: the root that `CustomResource` declares, and the rules of `KubeSchema`.

use cargo_metadata::semver::Version;
use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Value as Json, json};

use super::Implementation;
use super::compose::{object, properties};
use super::generics::first_names;
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::eval::Value;
use crate::evaluate::meta::{Meta, arguments};
use crate::evaluate::names::Library;
use crate::evaluate::shape::{Shape, Style, View};
use crate::evaluate::ty::{Scope, Ty};
use crate::syntax::tree::DeclarationId;

impl Reader<'_> {
    /// The release of the `CustomResource` on a spec, and its `#[kube(...)]`.
    pub fn custom_resource(&mut self, spec: DeclarationId) -> EvalResult<(Version, Vec<Meta>)> {
        let Some(derive) = self.derive(spec, Library::Kube, "CustomResource")? else {
            return decline("`#[kube]` stands without `#[derive(CustomResource)]`");
        };
        let all = arguments(&self.own_attributes(spec)?, "kube");
        // These land on the root, where they could be macros.
        let is_lint =
            |text: String| ["allow(", "expect(", "warn("].iter().any(|it| text.starts_with(it));
        if let Some(other) =
            all.iter().find(|it| it.name == "attr" && !it.text().is_some_and(is_lint))
        {
            return Err(other.unreadable());
        }
        let release = self.tested_release(Library::Kube, derive.package)?;
        // kube-core rewrites the schema, and a package can take it apart from the derive.
        let mut packages = self.graph.reachable().into_iter().map(|id| &self.graph.packages[id]);
        if !packages
            .any(|it| it.name == "kube-core" && it.version == release && it.is_from_crates_io())
        {
            return decline(format!("kube-core is not release {release}, as its derive is"))
                .help("use one release of both");
        }
        Ok((release, all))
    }

    /// `None` if the derive is told to leave `JsonSchema` out.
    pub(super) fn root_implementation(
        &mut self,
        root: DeclarationId,
        spec: DeclarationId,
    ) -> EvalResult<Option<Implementation>> {
        let (release, kube) = self.custom_resource(spec)?;
        Ok(
            if kube.iter().any(|it| it.name == "schema" && it.text().as_deref() != Some("derived"))
            {
                None
            } else if kube.iter().any(|it| it.name == "validation") || is_on(&kube, "cel")? {
                Some(Implementation::KubeSchema(self.shape(root, View::KubeSchema)?, release))
            } else {
                Some(Implementation::Derived(self.shape(root, View::Schemars)?))
            },
        )
    }

    /// The attributes and fields of the root, without `metadata`, which its schema skips.
    pub fn kube_root(&mut self, spec: DeclarationId) -> EvalResult<(Vec<Meta>, syn::Fields)> {
        let (_, kube) = self.custom_resource(spec)?;
        let name = &self.tree.declarations[spec].name;
        let named = |name: &'static str| kube.iter().filter(move |it| it.name == name);
        let doc = named("doc").find_map(Meta::text);
        let doc = doc.unwrap_or_else(|| {
            format!(" Auto-generated derived type for {name} via `CustomResource`")
        });
        let rules = named("validation").map(|it| TokenStream::from_iter(it.tokens.iter().cloned()));
        let attributes = [quote!(doc = #doc), quote!(x_kube(#(#rules),*))];

        let spec: TokenStream = format!("r#{name}").parse().unwrap_or_default();
        let flatten = is_on(&kube, "no_spec")?.then(|| quote!(#[serde(flatten)]));
        let status = named("status").next().map(Meta::parse_unquoted::<syn::Path>).transpose()?;
        let status = status.map(
            |it| quote!(#[serde(skip_serializing_if = "Option::is_none")] status: Option<#it>),
        );
        let fields = syn::parse2(quote!({ #flatten spec: #spec, #status }))
            .or_else(|it| decline(it.to_string()))?;
        Ok((attributes.map(Meta::of).into(), syn::Fields::Named(fields)))
    }

    pub(super) fn with_rules(&mut self, scope: &Scope, shape: &Shape) -> EvalResult<Json> {
        if !matches!(shape.fields.style, Style::Struct) || shape.attributes.transparent() {
            return decline("`KubeSchema` stands on something else than an object with fields");
        }
        // The schema is that of a copy under another name, which is `Self` to its fields.
        if shape.fields.list.iter().any(|it| first_names(&it.ty).contains("Self")) {
            return decline("a field under `KubeSchema` names `Self`");
        }
        let of_rules = &Scope { has_kube_names: true, ..scope.clone() };
        let mut schema = self.derived(scope, shape, None)?;
        self.add_rules(of_rules, &shape.keywords.rules, &mut schema)?;
        for field in &shape.fields.list {
            let (rules, strategy) = (&field.keywords.rules, &field.keywords.merge_strategy);
            if rules.is_empty() && strategy.is_none() {
                continue;
            }
            let mut alone = self.derived(scope, shape, Some(field))?;
            let mut found = properties(&mut alone).map(std::mem::take).unwrap_or_default();
            if found.len() > 1 {
                return decline("`#[x_kube]` acts on whichever property of this field comes first")
                    .at(&scope.file, field.line);
            }
            for property in found.values_mut() {
                self.add_rules(of_rules, rules, property)?;
                if let Some(strategy) = strategy {
                    let keywords = merge_keywords(self.value(of_rules, strategy, None)?)
                        .at(&scope.file, field.line)?;
                    property.as_object_mut().into_iter().for_each(|it| it.extend(keywords.clone()));
                }
            }
            properties(&mut schema).into_iter().for_each(|all| all.append(&mut found));
        }
        Ok(schema)
    }

    fn add_rules(
        &mut self,
        scope: &Scope,
        rules: &[syn::Expr],
        schema: &mut Json,
    ) -> EvalResult<()> {
        for rule in rules {
            let rule = self.value(scope, rule, None)?.convert(&Ty::Plain("kube::Rule"))?;
            let all = object(schema).entry("x-kubernetes-validations").or_insert(json!([]));
            let rule = self.serialize(&rule)?;
            all.as_array_mut().into_iter().for_each(|all| all.push(rule.clone()));
        }
        Ok(())
    }
}

fn is_on(arguments: &[Meta], name: &str) -> EvalResult<bool> {
    let switch = arguments.iter().find(|it| it.name == name);
    switch.map_or(Ok(false), |it| Ok(it.is_word() || it.parse_unquoted::<syn::LitBool>()?.value))
}

fn merge_keywords(strategy: Value) -> EvalResult<serde_json::Map<String, Json>> {
    let mut keywords = match strategy {
        Value::Written("kube::ListMerge", Json::Array(keys)) => {
            json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys})
        }
        Value::Written("kube::ListMerge", name) => json!({"x-kubernetes-list-type": name}),
        Value::Written("kube::MapMerge", name) => json!({"x-kubernetes-map-type": name}),
        Value::Written("kube::StructMerge", name) => json!({"x-kubernetes-struct-type": name}),
        _ => return decline("the merge strategy is not one of kube's"),
    };
    Ok(std::mem::take(object(&mut keywords)))
}
