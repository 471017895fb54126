//! Values that objects have only because the server fills in a default on each read. They change
//! with the CRD's default, unless the object is written first.

use crdsmith_core::model::{Crd, Version};
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::guard::stored_schemas;
use crate::access::Installed;
use crate::object::differences;
use crate::ownership::Managers;

/// The defaults of the cluster's CRD that another CRD lacks or changes.
#[derive(Default)]
pub struct ChangedDefaults(Vec<(FieldPath, Value)>);

impl ChangedDefaults {
    pub fn between(installed: &Installed, wanted: &Crd) -> Self {
        let mut changed = Vec::new();
        // Under a CRD that has never changed, each object was stored with its defaults.
        if let Some((_, [now, next])) = stored_schemas(&installed.crd, wanted)
            && installed.value["metadata"]["generation"] != 1
        {
            now.walk(&mut |path, node| {
                let next = next.at(path).and_then(|node| node.default.as_ref());
                let default = node.default.as_ref().filter(|default| next != Some(default));
                changed.extend(default.map(|default| (path.clone(), default.clone())));
            });
        }
        Self(changed)
    }

    /// Where `object` shows such a default, and no manager's write shows that it is stored.
    pub fn unstored_in(&self, object: &Value) -> Vec<FieldPath> {
        let mut found = Vec::new();
        for (pattern, default) in &self.0 {
            let values = pattern.select(object).into_iter();
            let values = values.filter(|(_, value)| differences(default, value).is_empty());
            found.extend(values.map(|(path, _)| path));
        }
        if !found.is_empty() {
            for manager in Managers::of(object).0 {
                let owned = manager.fields.locate(object);
                found.retain(|path| !owned.iter().any(|field| field.path.starts_with(path)));
            }
        }
        found
    }

    /// `crd`, with these defaults still in place.
    pub fn kept_in(&self, crd: &Crd, version: &str) -> Crd {
        let mut crd = crd.clone();
        let own = crd.spec.versions.iter_mut().filter(|one| one.name == version);
        for root in own.filter_map(Version::root_mut) {
            for (path, default) in &self.0 {
                root.at_mut(path).into_iter().for_each(|node| node.default = Some(default.clone()));
            }
        }
        crd
    }
}
