//! What `JsonSchema` and `SchemaGenerator` would do for a type.

mod builtin;
mod compose;
mod derive;
mod enums;
mod generics;
mod keywords;
mod known;
mod kube;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::rc::Rc;

use cargo_metadata::semver::Version;
use serde_json::Value as Json;

pub use self::builtin::plain_name;
pub use self::compose::object;
pub use self::keywords::Keywords;
pub use self::known::Known;
use super::Reader;
use super::decline::{EvalResult, Explain, decline};
use super::eval::Value;
use super::names::Library;
use super::shape::{Both, Shape, View};
use super::ty::{Scope, Ty};
use crate::raw::Definitions;
use crate::syntax::tree::{DeclarationId, Syntax};

const TRAIT: Option<(Library, &str)> = Some((Library::Schemars, "JsonSchema"));
const WRITE_SCHEMA: &str = "write out the schema that it gives with `json_schema!`";
pub const METHODS: [&str; 4] = ["json_schema", "schema_name", "schema_id", "inline_schema"];

#[derive(Default)]
pub struct Generator {
    pub is_writing: bool,
    /// `inline_subschemas`, with the id of the root, which is referred to as `#`.
    pub inlines_within: Option<String>,
    pub definitions: Definitions,
    /// The name of each definition, by its `schema_id`.
    pub names: BTreeMap<String, String>,
    /// The ids of the schemas being inlined.
    open: Vec<String>,
    /// It works out an entry of `Known`.
    is_learning: bool,
}

/// How a declared type comes by its `JsonSchema`.
#[derive(Clone)]
pub enum Implementation {
    Derived(Rc<Shape>),
    /// With the release of kube.
    KubeSchema(Rc<Shape>, Version),
    Written,
}

pub type Implementations = HashMap<DeclarationId, Implementation>;

/// What stands behind a type once those that only forward are passed.
enum Provider {
    Builtin(Ty),
    Declared(Implementation, DeclarationId, Scope, Ty),
}

impl Generator {
    pub fn new(is_writing: bool, inlines_within: Option<String>) -> Self {
        Self { is_writing, inlines_within, ..Self::default() }
    }

    fn pick<'a, T>(&self, both: &'a Both<T>) -> &'a T {
        if self.is_writing { &both.written } else { &both.read }
    }
}

impl Reader<'_> {
    /// `SchemaGenerator::subschema_for`.
    pub fn subschema(&mut self, ty: &Ty) -> EvalResult<Json> {
        if let Some(known) = self.known_subschema(ty)? {
            return Ok(known);
        } else if self.is_inline(ty)? {
            return self.schema(ty);
        }
        let id = self.schema_name(ty, true)?;
        if self.generator.inlines_within.as_ref() == Some(&id) {
            return Ok(compose::with("$ref", "#"));
        } else if self.generator.inlines_within.is_some() && !self.generator.open.contains(&id) {
            self.generator.open.push(id);
            let schema = self.schema(ty);
            self.generator.open.pop();
            return schema;
        }
        if !self.generator.names.contains_key(&id) {
            let base = self.schema_name(ty, false)?;
            let mut name = base.clone();
            for number in 2.. {
                if !self.generator.definitions.contains_key(&name) {
                    break;
                }
                self.spend(1)?;
                name = format!("{base}{number}");
            }
            self.generator.names.insert(id.clone(), name.clone());
            self.generator.definitions.insert(name.clone(), Json::Bool(false).into());
            let schema = self.schema(ty)?;
            self.generator.definitions.insert(name, schema.into());
        }
        Ok(compose::with("$ref", reference(&self.generator.names[&id])))
    }

    /// `JsonSchema::json_schema`.
    pub fn schema(&mut self, ty: &Ty) -> EvalResult<Json> {
        self.nested(|reader| match reader.provider(ty)? {
            Provider::Builtin(ty) => reader.builtin_schema(&ty),
            Provider::Declared(implementation, id, scope, ty) => {
                let schema = match implementation {
                    Implementation::Derived(shape) => reader.derived(&scope, &shape, None),
                    Implementation::KubeSchema(shape, _) => reader.with_rules(&scope, &shape),
                    Implementation::Written => reader
                        .method(&ty, "json_schema", vec![Value::Generator])
                        .and_then(Value::into_schema)
                        .help(WRITE_SCHEMA),
                };
                let declaration = &reader.tree.declarations[id];
                schema.at(&declaration.file, declaration.line).item(|| declaration.name.clone())
            }
        })
    }

    /// `schema_for!`, which has a generator of its own.
    pub fn root_schema(&mut self, ty: &Ty) -> EvalResult<Json> {
        let outer = std::mem::take(&mut self.generator);
        let schema = self.schema(ty);
        let Generator { definitions, names, .. } = std::mem::replace(&mut self.generator, outer);
        let mut schema = schema?;
        if names.contains_key(&self.schema_name(ty, true)?) {
            return decline("`schema_for!` is given a type that contains itself");
        }
        let keywords = object(&mut schema);
        keywords.entry("title").or_insert(self.schema_name(ty, false)?.into());
        keywords.insert("$schema".into(), "https://json-schema.org/draft/2020-12/schema".into());
        if !definitions.is_empty() {
            let all = definitions.into_iter().map(|(name, it)| (name, Json::clone(&it)));
            object(keywords.entry("$defs").or_insert(Json::Null)).extend(all);
        }
        Ok(schema)
    }

    /// The schema of the type, or of what is in it if it is an `Option`.
    fn unwrapped(&mut self, ty: &Ty) -> EvalResult<Json> {
        self.nested(|reader| match reader.provider(ty)? {
            Provider::Builtin(Ty::Option(inner)) => reader.unwrapped(&inner),
            _ => reader.schema(ty),
        })
    }

    fn is_option(&mut self, ty: &Ty) -> EvalResult<bool> {
        Ok(matches!(self.provider(ty)?, Provider::Builtin(Ty::Option(_))))
    }

    /// `JsonSchema::inline_schema`.
    pub fn is_inline(&mut self, ty: &Ty) -> EvalResult<bool> {
        match self.provider(ty)? {
            Provider::Builtin(ty) => Ok(ty != Ty::Plain("Duration")),
            Provider::Declared(Implementation::Derived(shape), ..) => Ok(shape.keywords.is_inline),
            Provider::Declared(Implementation::KubeSchema(..), ..) => Ok(true),
            Provider::Declared(Implementation::Written, .., ty) => {
                let is_written = self.member(&ty, "inline_schema", TRAIT)?.is_some();
                Ok(is_written && self.method(&ty, "inline_schema", Vec::new())?.into_bool()?)
            }
        }
    }

    /// `JsonSchema::schema_name`, or `schema_id`.
    pub fn schema_name(&mut self, ty: &Ty, is_id: bool) -> EvalResult<String> {
        let name = self.nested(|reader| match reader.provider(ty)? {
            Provider::Builtin(ty) => reader.builtin_name(&ty, is_id),
            Provider::Declared(Implementation::Derived(shape), id, scope, _) => {
                reader.derived_name(id, &scope, &shape, is_id)
            }
            Provider::Declared(Implementation::KubeSchema(_, kube), id, ..) => {
                let suffix = if kube.major < 4 { "Validated" } else { "" };
                Ok(format!("{}{suffix}", reader.tree.declarations[id].name))
            }
            Provider::Declared(Implementation::Written, .., ty) => {
                let has_id = is_id && reader.member(&ty, "schema_id", TRAIT)?.is_some();
                reader
                    .method(&ty, if has_id { "schema_id" } else { "schema_name" }, Vec::new())?
                    .into_text()
            }
        })?;
        self.spend(name.len() / 64)?;
        Ok(name)
    }

    fn method(&mut self, ty: &Ty, name: &str, arguments: Vec<Value>) -> EvalResult<Value> {
        match self.member(ty, name, TRAIT)? {
            Some(member) => self.call_member(member, arguments),
            None => decline(format!("its `JsonSchema` impl has no `{name}`")),
        }
    }

    fn provider(&mut self, ty: &Ty) -> EvalResult<Provider> {
        let (id, arguments) = match ty {
            Ty::Named(id, arguments) => (*id, arguments),
            Ty::Shared(inner) => return self.provider(inner),
            _ => return Ok(Provider::Builtin(ty.clone().known()?)),
        };
        if !self.implementations.contains_key(&id) {
            let declaration = self.tree.declarations[id].clone();
            let found = self.implementation(id, ty).at(&declaration.file, declaration.line);
            self.implementations.insert(id, found.item(|| declaration.name.clone())?);
        }
        let (implementation, scope) =
            (self.implementations[&id].clone(), self.scope(id, arguments));
        if let Implementation::Derived(shape) = &implementation
            && let Some(target) = derive::forwarded(shape)
        {
            let target = self.ty(&scope, target);
            return self.nested(|reader| reader.provider(&target));
        }
        Ok(Provider::Declared(implementation, id, scope, ty.clone()))
    }

    fn implementation(&mut self, id: DeclarationId, ty: &Ty) -> EvalResult<Implementation> {
        if let Syntax::KubeRoot(spec) = self.tree.declarations[id].syntax
            && let Some(derived) = self.root_implementation(id, spec)?
        {
            return Ok(derived);
        } else if let Some(derive) = self.derive(id, Library::Schemars, "JsonSchema")? {
            self.tested_release(Library::Schemars, derive.package)?;
            return Ok(Implementation::Derived(self.shape(id, View::Schemars)?));
        } else if let Some(derive) = self.derive(id, Library::Schemars, "JsonSchema_repr")? {
            self.tested_release(Library::Schemars, derive.package)?;
            return Ok(Implementation::Derived(self.shape(id, View::Schemars)?));
        } else if let Some(derive) = self.derive(id, Library::Kube, "KubeSchema")? {
            let release = self.tested_release(Library::Kube, derive.package)?;
            return Ok(Implementation::KubeSchema(self.shape(id, View::KubeSchema)?, release));
        }
        let Some(member) = self.member(ty, "json_schema", TRAIT)? else {
            return decline("the source has no `JsonSchema` derive or `impl` for the type")
                .help("if a macro makes the `impl`, write it out");
        };
        match member.siblings.iter().find(|it| !METHODS.contains(&it.head.name.as_str())) {
            Some(other) => {
                decline(format!("`{}` in a `JsonSchema` impl needs the compiler", other.head.name))
                    .at(&other.file, other.head.line)
            }
            None => Ok(Implementation::Written),
        }
    }

    fn is_schemars_from(&self, minor: u64, patch: u64) -> bool {
        self.schemars >= Version::new(1, minor, patch)
    }
}

/// A name is written as in a JSON pointer within a URL.
fn reference(name: &str) -> String {
    let mut reference = String::from("#/$defs/");
    for byte in name.replace('~', "~0").replace('/', "~1").bytes() {
        match byte.is_ascii_alphanumeric() || b"!$&'()*+,-.:;=?@_~".contains(&byte) {
            true => reference.push(byte.into()),
            false => drop(write!(reference, "%{byte:2X}")),
        }
    }
    reference
}
