//! The schemas of k8s-openapi's types. They are most of a read, and follow from the locked version.

use std::collections::BTreeMap;
use std::mem::replace;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Generator;
use crate::evaluate::Reader;
use crate::evaluate::decline::EvalResult;
use crate::evaluate::eval::json_weight;
use crate::evaluate::ty::Ty;
use crate::raw::{Definitions, is_kubernetes};
use crate::syntax::tree::Origin;

/// By a type's file and name, and by whether it is inlined. Reading and writing have the same.
pub type Known = BTreeMap<String, Subschema>;

/// What `subschema_for` returns, and what it adds to an empty generator.
#[derive(Serialize, Deserialize)]
pub struct Subschema {
    schema: Json,
    definitions: Definitions,
    names: BTreeMap<String, String>,
}

impl Reader<'_> {
    /// `None` for any other type, and where one has taken a name or an id of these.
    pub(super) fn known_subschema(&mut self, ty: &Ty) -> EvalResult<Option<Json>> {
        let Ty::Named(id, arguments) = ty else { return Ok(None) };
        let (declaration, generator) = (&self.tree.declarations[*id], &self.generator);
        let mut open = generator.open.iter().chain(&generator.inlines_within);
        if generator.is_learning
            || !arguments.is_empty()
            || self.tree.crate_of(declaration.module).origin != Origin::Openapi
            || open.any(|id| is_kubernetes(id))
        {
            return Ok(None);
        }
        let inlines_within = generator.inlines_within.clone();
        let (file, name) = (declaration.file.display(), &declaration.name);
        let key = format!("{file} {name} {}", inlines_within.is_some());
        if !self.known.contains_key(&key) {
            let empty = Generator { is_learning: true, inlines_within, ..Generator::default() };
            let outer = replace(&mut self.generator, empty);
            let schema = self.subschema(ty);
            let Generator { definitions, names, .. } = replace(&mut self.generator, outer);
            self.known.insert(key.clone(), Subschema { schema: schema?, definitions, names });
        }

        let (known, generator) = (&self.known[&key], &mut self.generator);
        let fits = |(id, name): (&String, &String)| match generator.names.get(id) {
            Some(own) => {
                own == name && generator.definitions.get(own) == known.definitions.get(own)
            }
            None => !generator.definitions.contains_key(name),
        };
        if !known.names.iter().all(fits) {
            return Ok(None);
        }
        generator.names.extend(known.names.clone());
        for (name, definition) in &known.definitions {
            generator.definitions.entry(name.clone()).or_insert_with(|| definition.clone());
        }
        let schema = known.schema.clone();
        self.spend(json_weight(&schema) + self.known[&key].names.len())?;
        Ok(Some(schema))
    }
}
