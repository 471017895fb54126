//! Copies declarations from the tree into the index, along with every type that they name.

use std::collections::{BTreeMap, BTreeSet};

use quote::ToTokens;
use syn::spanned::Spanned;

use super::attributes::Annotations;
use super::local::Resolved;
use super::outline::parse_type;
use super::rename::Rules;
use super::scan::{name_of, names_of, written_arguments};
use super::tree::{Declaration, DeclarationId, Syntax, Tree};
use super::{Argument, Attributes, Body, Docs, Field, Index, Item, ItemId, Type, Variant, rename};

/// Types whose schema is that of their one argument.
const POINTERS: [&str; 8] = ["Box", "Rc", "Arc", "Cow", "Cell", "RefCell", "Mutex", "RwLock"];

pub struct IndexBuilder<'a> {
    tree: &'a mut Tree,
    /// Each item's declaration. Those past the end of the index are still to be copied.
    wanted: Vec<DeclarationId>,
    ids: BTreeMap<DeclarationId, ItemId>,
    /// Those that were added by their path.
    listed: BTreeSet<DeclarationId>,
    /// By `schema_id` without type arguments, for the first `named` declarations.
    by_schema_id: BTreeMap<String, DeclarationId>,
    named: usize,
}

impl<'a> IndexBuilder<'a> {
    pub fn new(tree: &'a mut Tree) -> Self {
        Self {
            tree,
            wanted: Vec::new(),
            ids: BTreeMap::new(),
            listed: BTreeSet::new(),
            by_schema_id: BTreeMap::new(),
            named: 0,
        }
    }

    /// Adds the type that a path from the first crate's root names.
    pub fn add_path(&mut self, path: &str) -> Option<ItemId> {
        let declaration = self.tree.find(path)?;
        self.listed.insert(declaration);
        Some(self.add(declaration))
    }

    /// Adds the type whose derived `JsonSchema::schema_id` this is: its module's path, its name
    /// after `rename`, and any type arguments.
    pub fn add_schema_id(&mut self, id: &str) -> Option<ItemId> {
        let id = id.split('<').next()?.replace("r#", "");
        let (crate_name, _) = id.split_once("::")?;
        for in_crate in self.tree.local_crates(crate_name).collect::<Vec<_>>() {
            self.tree.root_module(in_crate);
        }
        for (position, declaration) in self.tree.declarations.iter().enumerate().skip(self.named) {
            if !self.tree.is_local(declaration.module) {
                continue;
            }
            let module = &self.tree.modules[declaration.module].path;
            let name =
                declaration.annotations.attributes.renaming("rename").unwrap_or(&declaration.name);
            self.by_schema_id.entry(format!("{module}::{name}")).or_insert(position);
        }
        self.named = self.tree.declarations.len();
        self.by_schema_id.get(&id).copied().map(|declaration| self.add(declaration))
    }

    pub fn finish(mut self) -> Index {
        let mut items = Vec::new();
        while let Some(&next) = self.wanted.get(items.len()) {
            let declaration = self.tree.declarations[next].clone();
            items.push(self.item(&declaration));
        }
        Index {
            items,
            module_comments: self.tree.module_comments_around(&self.wanted, &self.listed),
        }
    }

    fn add(&mut self, declaration: DeclarationId) -> ItemId {
        *self.ids.entry(declaration).or_insert_with(|| {
            self.wanted.push(declaration);
            ItemId(self.wanted.len() - 1)
        })
    }

    fn item(&mut self, owner: &Declaration) -> Item {
        let annotations = &owner.annotations;
        let rules = [(&annotations.attributes, "rename_all")];
        let body = match &owner.syntax {
            Syntax::Struct(fields) => Body::Struct(self.fields(owner, fields, &rules)),
            Syntax::Enum(variants) => {
                Body::Enum(variants.iter().filter_map(|each| self.variant(owner, each)).collect())
            }
            Syntax::Alias(target) => Body::Alias(self.ty(owner, target)),
            Syntax::KubeRoot(spec) => Body::Struct(self.kube_fields(owner, *spec)),
        };
        let kube = matches!(owner.syntax, Syntax::KubeRoot(_)).then(|| annotations.kube.clone());
        let proxy = ["from", "try_from"].iter().find_map(|name| annotations.attributes.value(name));
        let read_as = proxy.map(|text| self.type_in_text(owner, text));
        let defaults = (owner.parameters.iter())
            .map(|(_, default)| default.as_ref().map_or(Type::Unknown, |ty| self.ty(owner, ty)))
            .collect();
        let module = &self.tree.modules[owner.module];
        Item {
            name: owner.name.clone(),
            module: module.path.clone(),
            file: owner.file.to_path_buf(),
            line: owner.line,
            docs: annotations.docs.clone(),
            module_docs: module.docs.clone(),
            attributes: annotations.attributes.clone(),
            derives_schema: match &kube {
                Some(kube) => kube.value("schema") != Some("manual"),
                None => annotations.derives_schema(),
            },
            is_spec: kube.is_none() && annotations.kube_root().is_some(),
            defaults,
            body,
            read_as,
            kube,
        }
    }

    /// Those of a field or variant of `owner`.
    fn annotations(&self, owner: &Declaration, of: &[syn::Attribute], line: usize) -> Annotations {
        let mut annotations = self.tree.annotations(owner.module, of);
        if line > owner.line {
            annotations.docs.plain = owner.comments.markers_above(of, line);
        }
        annotations
    }

    fn variant(&mut self, owner: &Declaration, variant: &syn::Variant) -> Option<Variant> {
        let line = variant.ident.span().start().line;
        let own = self.annotations(owner, &variant.attrs, line);
        if own.excluded {
            return None;
        }
        let shared = &owner.annotations.attributes;
        let name = name_of(&variant.ident);
        let key = match own.attributes.renaming("rename") {
            Some(key) => key.to_owned(),
            None => rename::variant(&name, shared.renaming("rename_all")),
        };
        let Annotations { docs, attributes, .. } = own;
        let misnamed =
            rename::misnamed(&name, &attributes, &[(shared, "rename_all")], rename::variant);
        let rules = [(&attributes, "rename_all"), (shared, "rename_all_fields")];
        let fields = self.fields(owner, &variant.fields, &rules);
        Some(Variant { name, key, misnamed, line, docs, attributes, fields })
    }

    fn fields(&mut self, owner: &Declaration, all: &syn::Fields, rules: &Rules) -> Vec<Field> {
        let rule = rules.iter().find_map(|(attributes, argument)| attributes.renaming(argument));
        let mut fields = Vec::new();
        for field in all {
            let span = field.ty.span();
            let line = field.ident.as_ref().map_or(span, syn::Ident::span).start().line;
            let own = self.annotations(owner, &field.attrs, line);
            if own.excluded {
                continue;
            }
            let name = field.ident.as_ref().map_or_else(|| fields.len().to_string(), name_of);
            let key = match own.attributes.renaming("rename") {
                Some(key) => key.to_owned(),
                None => rename::field(&name, rule),
            };
            let ty = match own.attributes.value("with") {
                _ if own.attributes.schemars.has("schema_with") => Type::Unknown,
                Some(text) => self.type_in_text(owner, text),
                None => self.ty(owner, &field.ty),
            };
            let written =
                span.source_text().unwrap_or_else(|| field.ty.to_token_stream().to_string());
            fields.push(Field {
                misnamed: rename::misnamed(&name, &own.attributes, rules, rename::field),
                name,
                key,
                line,
                docs: own.docs,
                attributes: own.attributes,
                type_text: written.split_whitespace().collect::<Vec<_>>().join(" "),
                ty,
            });
        }
        fields
    }

    fn kube_fields(&mut self, root: &Declaration, spec: DeclarationId) -> Vec<Field> {
        let field = |name: &str, type_text, ty, serde: Option<(&str, Option<&str>)>| {
            let mut attributes = Attributes::default();
            attributes.serde.0.extend(serde.map(|(name, value)| Argument {
                name: name.into(),
                value: value.map(String::from),
                line: root.line,
                ..Argument::default()
            }));
            let (name, key, docs) = (name.into(), name.into(), Docs::default());
            Field { name, key, misnamed: None, line: root.line, docs, attributes, type_text, ty }
        };
        let kube = &root.annotations.kube;
        let flatten = kube.is_on("no_spec");
        let spec_name = self.tree.declarations[spec].name.clone();
        let spec = Type::Item(self.add(spec), Vec::new());
        let mut fields = vec![field("spec", spec_name, spec, flatten.then_some(("flatten", None)))];
        if let Some(status) = kube.value("status") {
            let text = format!("Option<{}>", status.replace(' ', ""));
            let ty = self.type_in_text(root, &text);
            let skip = ("skip_serializing_if", Some("Option::is_none"));
            fields.push(field("status", text, ty, Some(skip)));
        }
        fields
    }

    fn type_in_text(&mut self, owner: &Declaration, text: &str) -> Type {
        parse_type(text).map_or(Type::Unknown, |ty| self.ty(owner, &ty))
    }

    fn ty(&mut self, owner: &Declaration, ty: &syn::Type) -> Type {
        match ty {
            syn::Type::Path(ty) if ty.qself.is_none() => self.named_type(owner, &ty.path),
            syn::Type::Array(syn::TypeArray { elem, .. })
            | syn::Type::Slice(syn::TypeSlice { elem, .. }) => {
                Type::Foreign("Vec".into(), vec![self.ty(owner, elem)])
            }
            syn::Type::Reference(syn::TypeReference { elem, .. })
            | syn::Type::Paren(syn::TypeParen { elem, .. })
            | syn::Type::Group(syn::TypeGroup { elem, .. }) => self.ty(owner, elem),
            syn::Type::Tuple(tuple) => {
                Type::Tuple(tuple.elems.iter().map(|each| self.ty(owner, each)).collect())
            }
            _ => Type::Unknown,
        }
    }

    fn named_type(&mut self, owner: &Declaration, path: &syn::Path) -> Type {
        let mut names = names_of(path);
        let parameter = owner.parameters.iter().position(|(name, _)| names.first() == Some(name));
        if let Some(position) = parameter {
            return if names.len() == 1 { Type::Parameter(position) } else { Type::Unknown };
        }
        let mut arguments = Vec::new();
        if names == ["Self"] {
            names = vec![owner.name.clone()];
            arguments.extend((0..owner.parameters.len()).map(Type::Parameter));
        }
        arguments.extend(written_arguments(path).filter_map(|argument| match argument {
            syn::GenericArgument::Type(ty) => Some(self.ty(owner, ty)),
            syn::GenericArgument::Const(_) => Some(Type::Unknown),
            _ => None,
        }));
        match self.tree.resolve(owner.module, &names) {
            Resolved::Declaration(declaration) => Type::Item(self.add(declaration), arguments),
            Resolved::External(name)
                if POINTERS.contains(&name.as_str()) && arguments.len() == 1 =>
            {
                arguments.remove(0)
            }
            Resolved::External(name) => Type::Foreign(name, arguments),
            _ => Type::Unknown,
        }
    }
}
