//! What `generate` will make of a type, found without a compiler: the schema that schemars is
//! going to give is put together here, and handed to the same lowering.

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use serde_json::{Value, json};

use super::doc::Doc;
use super::node::{PRESERVE, entries};
use super::project::Source;
use super::types::{Body, Definition, Field, Module, Rest, Type, TypeId};
use crate::raw::json::or_null;
use crate::raw::{Definitions, RawSchema, RawType};
use crate::syntax::Index;
use crate::{kubernetes, lower};

/// The CRD, with one version, that the kind `root` gives.
pub fn kind(module: &Module, root: TypeId, source: &Source) -> (Option<Crd>, Vec<Finding>) {
    let schema = |for_writing| {
        let mut schemas = Schemas { module, for_writing, definitions: Definitions::new() };
        let root = schemas.of(&Type::Own(root));
        RawSchema { root, definitions: schemas.definitions, ..RawSchema::default() }
    };
    let raw = RawType {
        path: format!("{}::{}", module.path.join("::"), module.definitions[root].name),
        item: None,
        deserialize: schema(false),
        serialize: schema(true),
        envelope: None,
        kube: None,
        inlined: None,
    };
    let settings = lower::Settings {
        generate_embedded_object_meta: source.generate_embedded_object_meta,
        ..lower::Settings::default()
    };
    let (lowered, findings) = lower::crd(&raw, &Index::default(), &settings);
    (lowered.map(|lowered| lowered.crd), findings)
}

/// The schema of a bare field of type `ty`, which is not one of the crate's own.
pub fn field(ty: &Type, source: &Source) -> Option<Value> {
    let field = Field { key: "field".into(), doc: Doc::default(), ty: ty.clone(), optional: false };
    let markers = vec!["+groupName=example.com".into(), "+versionName=v1".into()];
    let root = Definition {
        name: "Trial".into(),
        known_as: None,
        doc: Doc { markers, ..Doc::default() },
        body: Body::Struct { fields: vec![field], rest: Rest::Dropped },
    };
    let crd = kind(&Module { definitions: vec![root], ..Module::default() }, 0, source).0?;
    serde_json::to_value(crd.spec.versions.first()?.root()?.properties.get("field")?).ok()
}

struct Schemas<'a> {
    module: &'a Module,
    for_writing: bool,
    definitions: Definitions,
}

impl Schemas<'_> {
    fn of(&mut self, ty: &Type) -> Value {
        match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::I32 => json!({"type": "integer", "format": "int32"}),
            Type::I64 => json!({"type": "integer", "format": "int64"}),
            Type::Isize => json!({"type": "integer", "format": "int"}),
            Type::F64 => json!({"type": "number", "format": "double"}),
            Type::String => json!({"type": "string"}),
            Type::Any => json!(true),
            Type::List(item) => json!({"type": "array", "items": self.of(item)}),
            Type::Map(value) => json!({"type": "object", "additionalProperties": self.of(value)}),
            Type::Nullable(inner) => or_null(self.of(inner)),
            Type::Kubernetes(name) => {
                self.add_kubernetes(name);
                reference(name)
            }
            Type::Own(id) => {
                let definition = &self.module.definitions[*id];
                if !self.definitions.contains_key(&definition.name) {
                    let schema = described(self.body(&definition.body), &definition.doc);
                    self.definitions.insert(definition.name.clone(), schema.into());
                }
                reference(&definition.name)
            }
        }
    }

    fn body(&mut self, body: &Body) -> Value {
        let (fields, rest) = match body {
            Body::Enum(values) => return json!({"type": "string", "enum": values}),
            Body::Newtype(inner) => return self.of(inner),
            Body::Struct { fields, rest } => (fields, rest),
        };
        let mut schema = json!({"type": "object"});
        let mut required = Vec::new();
        for field in fields {
            let is_option = matches!(field.ty, Type::Nullable(_));
            let bare = self.of(&field.ty);
            let bare = if field.optional && !is_option { or_null(bare) } else { bare };
            schema["properties"][&field.key] = described(bare, &field.doc);
            if !field.optional && (self.for_writing || !is_option) {
                required.push(field.key.as_str());
            }
        }
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        if *rest == Rest::Preserved {
            // schemars writes `additionalProperties`, which only the source tells from a map's.
            schema[PRESERVE] = true.into();
        }
        schema
    }

    fn add_kubernetes(&mut self, name: &str) {
        if self.definitions.contains_key(name) {
            return;
        }
        let Some(definition) = kubernetes::definition(name) else { return };
        let below = references(&definition);
        self.definitions.insert(name.to_owned(), definition.into());
        for name in below {
            self.add_kubernetes(&name);
        }
    }
}

/// The names of the definitions that a schema refers to.
pub fn references(schema: &Value) -> Vec<String> {
    match schema["$ref"].as_str().and_then(|target| target.strip_prefix("#/$defs/")) {
        Some(name) => vec![name.to_owned()],
        None => entries(schema).flat_map(|(_, child)| references(child)).collect(),
    }
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/$defs/{name}")})
}

fn described(schema: Value, doc: &Doc) -> Value {
    let lines = doc.lines();
    if lines.is_empty() {
        return schema;
    }
    let mut schema = if schema.is_object() { schema } else { json!({}) };
    schema["description"] = lines.join("\n").into();
    schema
}
