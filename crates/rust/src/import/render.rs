//! One type as Rust source, laid out as rustfmt would.

use std::collections::BTreeSet;

use crdsmith_core::model::Crd;

use super::catalog::{has_default, split_name};
use super::doc::Doc;
use super::idents::{Scope, field_names, serde_key, variant_names};
use super::types::{Body, Field, Module, Rest, Type, TypeId};

pub const MAX_WIDTH: usize = 100;
const INDENT: &str = "    ";

/// What a `rename_all` does to a name.
type Renaming = fn(&str) -> String;

/// The text of some types, and what it needs to have imported.
pub struct Items<'a> {
    module: &'a Module,
    pub text: String,
    /// What follows `use`, for types of other crates.
    pub imports: BTreeSet<String>,
    /// The module's types that the text names.
    pub mentioned: BTreeSet<TypeId>,
}

impl<'a> Items<'a> {
    pub fn new(module: &'a Module) -> Self {
        let imports = ["schemars::JsonSchema", "serde::{Deserialize, Serialize}"].map(String::from);
        Self { module, text: String::new(), imports: imports.into(), mentioned: BTreeSet::new() }
    }

    /// Adds a kind's root, and what makes it a resource to kube.
    pub fn add_kind(&mut self, id: TypeId, crd: &Crd, version: &str) {
        self.definition(id, true);
        let scope = if crd.is_namespaced() { "Namespace" } else { "Cluster" };
        let (name, group, names) =
            (&self.module.definitions[id].name, &crd.spec.group, &crd.spec.names);
        self.text += &format!(
            "\nimpl_resource! {{\n    {name},\n    group = {group:?},\n    version = {version:?},\n    \
             kind = {:?},\n    plural = {:?},\n    scope = {scope}ResourceScope,\n}}\n",
            names.kind, names.plural
        );
    }

    pub fn add(&mut self, id: TypeId) {
        self.definition(id, false);
    }

    fn definition(&mut self, id: TypeId, is_root: bool) {
        let definition = &self.module.definitions[id];
        let name = &definition.name;
        self.text.push('\n');
        self.doc("", &definition.doc);
        let traits = match &definition.body {
            Body::Enum(_) => "Clone, Copy, Debug, PartialEq, Eq, Hash",
            _ if self.has_default(&Type::Own(id)) => "Clone, Debug, Default, PartialEq",
            _ => "Clone, Debug, PartialEq",
        };
        self.line("", &format!("#[derive({traits}, Serialize, Deserialize, JsonSchema)]"));
        match &definition.body {
            Body::Enum(values) => self.enumeration(name, values),
            Body::Struct { fields, rest } => self.structure(name, fields, *rest, is_root),
            Body::Newtype(inner) => {
                let inner = self.type_text(inner);
                let line = format!("pub struct {name}(pub {inner});");
                if line.len() <= MAX_WIDTH {
                    self.line("", &line);
                } else {
                    self.line("", &format!("pub struct {name}(\n{INDENT}pub {inner},\n);"));
                }
            }
        }
    }

    fn structure(&mut self, name: &str, fields: &[Field], rest: Rest, is_root: bool) {
        if fields.is_empty() && rest == Rest::Dropped {
            return self.line("", &format!("pub struct {name} {{}}"));
        }
        if !fields.is_empty() {
            self.line("", r#"#[serde(rename_all = "camelCase")]"#);
        }
        self.line("", &format!("pub struct {name} {{"));
        let mut scope = Scope::default();
        let keys: Vec<_> = fields.iter().map(|field| field.key.as_str()).collect();
        let names = field_names(&keys, &mut scope);
        let mut members = 0;
        let mut separate = |items: &mut Self| {
            items.text += if members > 0 { "\n" } else { "" };
            members += 1;
        };
        if is_root {
            separate(self);
            self.flattened(&scope.claim(["types".into()], "type_meta"), "TypeMeta<Self>", true);
        }
        for (field, name) in fields.iter().zip(names) {
            separate(self);
            self.field(field, &name);
        }
        if rest != Rest::Dropped {
            separate(self);
            let map = self.type_text(&Type::Map(Type::Any.into()));
            self.flattened(
                &scope.claim(["extra".into()], "extra_fields"),
                &map,
                rest == Rest::KeptUnlisted,
            );
        }
        self.line("", "}");
    }

    fn flattened(&mut self, name: &str, ty: &str, unlisted: bool) {
        self.serde("flatten");
        if unlisted {
            self.line(INDENT, "#[schemars(skip)]");
        }
        self.line(INDENT, &format!("pub {name}: {ty},"));
    }

    fn field(&mut self, field: &Field, name: &str) {
        self.doc(INDENT, &field.doc);
        if serde_key(name) != field.key {
            self.rename(&field.key, MAX_WIDTH - 1);
        }
        let mut ty = self.type_text(&field.ty);
        if field.optional {
            if matches!(field.ty, Type::Nullable(_)) {
                self.serde(r#"default, deserialize_with = "crate::resource::keep_null""#);
            }
            self.serde(r#"skip_serializing_if = "Option::is_none""#);
            ty = format!("Option<{ty}>");
        }
        let (line, next_line) = (format!("pub {name}: {ty},"), format!("{INDENT}{ty},"));
        let fits = |line: &str| INDENT.len() + line.len() <= MAX_WIDTH;
        let in_option = ty.strip_prefix("Option<").and_then(|rest| rest.strip_suffix('>'));
        let text = match in_option {
            _ if fits(&line) => line,
            Some(inner) if !fits(&next_line) => {
                format!("pub {name}: Option<\n{INDENT}{INDENT}{inner},\n{INDENT}>,")
            }
            _ => format!("pub {name}:\n{INDENT}{next_line}"),
        };
        self.line(INDENT, &text);
    }

    fn enumeration(&mut self, name: &str, values: &[String]) {
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        let variants = variant_names(&values);
        let rules: [(&str, Renaming); 4] = [
            ("", str::to_owned),
            ("lowercase", str::to_ascii_lowercase),
            ("UPPERCASE", str::to_ascii_uppercase),
            ("camelCase", serde_key),
        ];
        let pairs = || variants.iter().zip(&values);
        let renames =
            |apply: Renaming| pairs().filter(|(variant, value)| apply(variant) != **value).count();
        let (rule, apply) =
            rules.into_iter().min_by_key(|(_, apply)| renames(*apply)).unwrap_or(rules[0]);
        if !rule.is_empty() {
            self.line("", &format!("#[serde(rename_all = {rule:?})]"));
        }
        self.line("", &format!("pub enum {name} {{"));
        for (variant, value) in pairs() {
            if apply(variant) != *value {
                self.rename(value, MAX_WIDTH);
            }
            self.line(INDENT, &format!("{variant},"));
        }
        self.line("", "}");
    }

    /// Each attribute stays short, so that no width in a rustfmt.toml above the crate splits it.
    fn serde(&mut self, arguments: &str) {
        self.line(INDENT, &format!("#[serde({arguments})]"));
    }

    fn rename(&mut self, name: &str, width: usize) {
        let fits = |argument: &str| INDENT.len() + "#[serde()]".len() + argument.len() <= width;
        let mut argument = format!("rename = {name:?}");
        if !fits(&argument) {
            // Only in ASCII is it plain how wide rustfmt takes the text to be.
            argument = format!("rename = \"{}\"", name.escape_default());
        }
        if !fits(&argument) {
            argument = format!("\n{INDENT}{INDENT}{argument}\n{INDENT}");
        }
        self.serde(&argument);
    }

    fn doc(&mut self, indent: &str, doc: &Doc) {
        for line in doc.lines() {
            self.line(indent, format!("/// {line}").trim_end());
        }
    }

    fn line(&mut self, indent: &str, text: &str) {
        self.text.extend([indent, text, "\n"]);
    }

    fn type_text(&mut self, ty: &Type) -> String {
        let mut imported = |path: &str, name: &str| {
            self.imports.insert(format!("{path}::{name}"));
            name.to_owned()
        };
        match ty {
            Type::Bool => "bool".into(),
            Type::I32 => "i32".into(),
            Type::I64 => "i64".into(),
            Type::Isize => "isize".into(),
            Type::F64 => "f64".into(),
            Type::String => "String".into(),
            Type::Any => imported("serde_json", "Value"),
            Type::Map(value) => {
                let map = imported("std::collections", "BTreeMap");
                format!("{map}<String, {}>", self.type_text(value))
            }
            Type::List(item) => format!("Vec<{}>", self.type_text(item)),
            Type::Nullable(inner) => format!("Option<{}>", self.type_text(inner)),
            Type::Own(id) => {
                self.mentioned.insert(*id);
                self.module.definitions[*id].name.clone()
            }
            Type::Kubernetes(name) => {
                let (package, name) = split_name(name);
                let path =
                    package.replace("io.k8s", "k8s_openapi").replace('-', "_").replace('.', "::");
                if ["IntOrString", "JSON", "Quantity"].contains(&name) {
                    return imported(&path, name);
                }
                // Go's habit, `corev1.Toleration`, leaves every name free for the crate's own types.
                let (group, version) = split_name(package);
                let alias = format!("{}{version}", split_name(group).1);
                self.imports.insert(format!("{path} as {alias}"));
                format!("{alias}::{name}")
            }
        }
    }

    fn has_default(&self, ty: &Type) -> bool {
        match ty {
            Type::Kubernetes(name) => has_default(name),
            Type::Own(id) => match &self.module.definitions[*id].body {
                Body::Enum(_) => false,
                Body::Newtype(inner) => self.has_default(inner),
                Body::Struct { fields, .. } => {
                    fields.iter().all(|field| field.optional || self.has_default(&field.ty))
                }
            },
            _ => true,
        }
    }
}
