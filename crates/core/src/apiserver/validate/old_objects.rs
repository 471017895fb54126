//! The objects that are already stored, by identity.

use std::collections::HashMap;

use serde_json::Value;

use super::catalog::group_of;

/// By group, kind and name. The version does not bear on identity.
#[derive(Default)]
pub struct OldObjects(HashMap<[String; 3], HashMap<Option<String>, Value>>);

fn identity(object: &Value) -> Option<[String; 3]> {
    let (kind, name) = (object["kind"].as_str()?, object["metadata"]["name"].as_str()?);
    Some([group_of(object), kind, name].map(str::to_owned))
}

fn namespace(object: &Value) -> Option<String> {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty()).map(str::to_owned)
}

impl OldObjects {
    /// The object with the same identity. A manifest may leave its namespace to kubectl, so an
    /// absent one stands for `default`, or else for the only one there is.
    pub fn old_self(&self, object: &Value) -> Option<&Value> {
        if self.0.is_empty() {
            return None;
        }
        let namesakes = self.0.get(&identity(object)?)?;
        let namespace = namespace(object);
        namesakes.get(&namespace).or_else(|| match namespace {
            Some(_) => namesakes.get(&None),
            None if namesakes.len() == 1 => namesakes.values().next(),
            None => namesakes.get(&Some("default".into())),
        })
    }
}

impl FromIterator<Value> for OldObjects {
    fn from_iter<I: IntoIterator<Item = Value>>(objects: I) -> Self {
        let mut all = Self::default();
        for object in objects {
            if let Some(identity) = identity(&object) {
                all.0.entry(identity).or_default().insert(namespace(&object), object);
            }
        }
        all
    }
}
