//! The cases of tests/fixtures/cel/cases.yaml. The e2e suite uses this too.

use crdsmith_core::kube_version::KubeVersion;
use serde::Deserialize;
use serde_json::Value;

use super::sample;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// The releases that it holds for.
    from: Option<KubeVersion>,
    before: Option<KubeVersion>,
    spec: Option<Value>,
    root: Option<Value>,
    pub new: Option<Value>,
    pub old: Option<Value>,
    /// Rule, path and a part of the text.
    pub finds: Vec<[String; 3]>,
}

pub fn all(release: KubeVersion) -> Vec<Case> {
    let mut cases: Vec<Case> = serde_yaml::from_str(&sample::fixture("cases.yaml")).unwrap();
    cases.retain(|case| case.from <= Some(release) && case.before.is_none_or(|end| release < end));
    cases
}

impl Case {
    pub fn crd(&self) -> Value {
        match &self.root {
            Some(root) => sample::crd_of_root(&self.name, root),
            None => sample::crd(&self.name, self.spec.as_ref().unwrap()),
        }
    }
}
