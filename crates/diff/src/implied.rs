//! The fields that every resource has, whether or not its schema names them.

use std::borrow::Cow;

use crdsmith_core::model::{Schema, SchemaType};
use crdsmith_core::path::FieldPath;

/// The server keeps a resource's `apiVersion`, `kind` and `metadata` whether or not the schema
/// names them. So what only `other` names there is given to `schema` too, without constraints.
pub fn with_implied_fields<'a>(schema: &'a Schema, other: &Schema) -> Cow<'a, Schema> {
    let mut resources = vec![FieldPath::root()];
    if schema.has_embedded_resources() {
        schema.walk(&mut |path, node| {
            if node.embedded_resource && other.at(path).is_some_and(|node| node.embedded_resource) {
                resources.push(path.clone());
            }
        });
    }
    let mut completed = Cow::Borrowed(schema);
    for (path, key) in
        resources.iter().flat_map(|path| ["apiVersion", "kind", "metadata"].map(|key| (path, key)))
    {
        let field = |root: &Schema| root.at(path)?.properties.get(key).cloned();
        let (own, Some(theirs)) = (field(schema), field(other)) else { continue };
        let implied = implied(own.clone(), &theirs);
        if own.as_ref() != Some(&implied)
            && let Some(resource) = completed.to_mut().at_mut(path)
        {
            resource.properties.insert(key.to_owned(), implied);
        }
    }
    completed
}

fn implied(own: Option<Schema>, theirs: &Schema) -> Schema {
    let mut own = own.unwrap_or_else(|| Schema {
        schema_type: theirs.schema_type.clone(),
        items: theirs.item_schema().map(|item| implied(None, item).into()),
        additional_properties: theirs.value_schema().map(|value| implied(None, value).into()),
        ..Schema::default()
    });
    if own.is(SchemaType::Object) {
        for (key, field) in &theirs.properties {
            own.properties.get_or_insert_with(key, || implied(None, field));
        }
    }
    own
}
