//! The `properties` keyword: schemas by name, in sorted order.

use std::collections::{BTreeMap, btree_map};
use std::fmt;
use std::iter::Map;
use std::ops::Index;
use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Schema;

/// A map whose copies share each schema until one of them changes it. So a type that a CRD has in
/// ten places takes its memory once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties(BTreeMap<String, Arc<Schema>>);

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
        self.0.get(name).map(Arc::as_ref)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Schema> {
        self.0.get_mut(name).map(Arc::make_mut)
    }

    pub fn get_or_insert_with(&mut self, name: &str, new: impl FnOnce() -> Schema) -> &mut Schema {
        Arc::make_mut(self.0.entry(name.to_owned()).or_insert_with(|| new().into()))
    }

    pub fn insert(&mut self, name: String, schema: Schema) {
        self.0.insert(name, schema.into());
    }

    pub fn remove(&mut self, name: &str) -> Option<Schema> {
        self.0.remove(name).map(Arc::unwrap_or_clone)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&String, &Schema) -> bool) {
        self.0.retain(|name, schema| keep(name, schema));
    }

    pub fn keys(&self) -> btree_map::Keys<'_, String, Arc<Schema>> {
        self.0.keys()
    }

    pub fn values(&self) -> impl Iterator<Item = &Schema> + Clone {
        self.0.values().map(Arc::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Schema> {
        self.0.values_mut().map(Arc::make_mut)
    }

    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.into_iter()
    }
}

impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Properties {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, schema)) = map.next_entry()? {
            self.insert(name, schema);
        }
        Ok(self)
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
    type IntoIter = Unboxing<btree_map::Iter<'a, String, Arc<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(name, schema)| (name, schema))
    }
}

impl<'a> IntoIterator for &'a mut Properties {
    type Item = (&'a String, &'a mut Schema);
    type IntoIter = Unboxing<btree_map::IterMut<'a, String, Arc<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut().map(|(name, schema)| (name, Arc::make_mut(schema)))
    }
}

impl IntoIterator for Properties {
    type Item = (String, Schema);
    type IntoIter = Unboxing<btree_map::IntoIter<String, Arc<Schema>>, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|(name, schema)| (name, Arc::unwrap_or_clone(schema)))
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
