//! The `properties` keyword: schemas by name, in sorted order.

use std::collections::{BTreeMap, btree_map};
use std::iter::Map;
use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::Schema;

/// A map whose schemas are boxed. A B-tree node has room for eleven values, and most objects have
/// a few properties, so schemas held in place would triple the memory of a CRD.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Properties(BTreeMap<String, Box<Schema>>);

impl Properties {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&Schema> {
        self.0.get(name).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Schema> {
        self.0.get_mut(name).map(Box::as_mut)
    }

    pub fn get_or_insert_with(&mut self, name: &str, new: impl FnOnce() -> Schema) -> &mut Schema {
        self.0.entry(name.to_owned()).or_insert_with(|| new().into())
    }

    pub fn insert(&mut self, name: String, schema: Schema) {
        self.0.insert(name, schema.into());
    }

    pub fn remove(&mut self, name: &str) -> Option<Schema> {
        self.0.remove(name).map(|schema| *schema)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&String, &mut Schema) -> bool) {
        self.0.retain(|name, schema| keep(name, schema));
    }

    pub fn keys(&self) -> btree_map::Keys<'_, String, Box<Schema>> {
        self.0.keys()
    }

    pub fn values(&self) -> impl Iterator<Item = &Schema> + Clone {
        self.0.values().map(Box::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Schema> {
        self.0.values_mut().map(Box::as_mut)
    }

    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }
}

impl Index<&str> for Properties {
    type Output = Schema;

    fn index(&self, name: &str) -> &Schema {
        &self.0[name]
    }
}

type Unboxing<I, Item> = Map<I, fn(<I as Iterator>::Item) -> Item>;

impl<'a> IntoIterator for &'a Properties {
    type Item = (&'a String, &'a Schema);
    type IntoIter = Unboxing<btree_map::Iter<'a, String, Box<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(name, schema)| (name, schema))
    }
}

impl<'a> IntoIterator for &'a mut Properties {
    type Item = (&'a String, &'a mut Schema);
    type IntoIter = Unboxing<btree_map::IterMut<'a, String, Box<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut().map(|(name, schema)| (name, schema))
    }
}

impl IntoIterator for Properties {
    type Item = (String, Schema);
    type IntoIter = Unboxing<btree_map::IntoIter<String, Box<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|(name, schema)| (name, *schema))
    }
}

impl Extend<(String, Schema)> for Properties {
    fn extend<I: IntoIterator<Item = (String, Schema)>>(&mut self, entries: I) {
        self.0.extend(entries.into_iter().map(|(name, schema)| (name, schema.into())));
    }
}

impl FromIterator<(String, Schema)> for Properties {
    fn from_iter<I: IntoIterator<Item = (String, Schema)>>(entries: I) -> Self {
        let mut properties = Self::default();
        properties.extend(entries);
        properties
    }
}
