//! Installing CRDs, and waiting until they are in force.

pub use crdsmith::control_plane::CRDS;
use serde_json::Value;

use super::{Response, Server, wait_until};

/// Where a CRD's objects are. A cluster-scoped kind ignores `namespace`.
pub fn collection_path(crd: &Value, version: &str, namespace: &str) -> String {
    let spec = &crd["spec"];
    let group = spec["group"].as_str().unwrap();
    let plural = spec["names"]["plural"].as_str().unwrap();
    if spec["scope"] == "Cluster" {
        format!("/apis/{group}/{version}/{plural}")
    } else {
        format!("/apis/{group}/{version}/namespaces/{namespace}/{plural}")
    }
}

impl Server {
    /// Creates or replaces a CRD, and returns once requests meet its schema.
    #[track_caller]
    pub fn install_crd(&self, crd: &Value) {
        self.try_install_crd(crd).ok();
    }

    /// Applies a CRD as Git or Helm would, which leaves annotations that others have set.
    #[track_caller]
    pub fn apply_crd(&self, crd: &Value) {
        let name = crd["metadata"]["name"].as_str().unwrap();
        self.apply(&format!("{CRDS}/{name}?force=true"), "deployer", crd).ok();
        self.wait_for_crd_changes();
    }

    /// Like [`Self::install_crd`], for a CRD that the server may refuse.
    pub fn try_install_crd(&self, crd: &Value) -> Response {
        let path = format!("{CRDS}/{}", crd["metadata"]["name"].as_str().unwrap_or_default());
        let created = self.post(CRDS, crd);
        if created.is_success() {
            self.wait_until_established(&path);
        }
        if created.status != 409 {
            return created;
        }
        loop {
            let mut crd = crd.clone();
            crd["metadata"]["resourceVersion"] =
                self.get(&path).ok()["metadata"]["resourceVersion"].take();
            let replaced = self.put(&path, &crd);
            if replaced.is_success() {
                self.wait_for_crd_changes();
            }
            if replaced.status != 409 {
                return replaced;
            }
        }
    }

    fn wait_until_established(&self, path: &str) {
        wait_until(&format!("{path} is established"), || {
            let crd = self.get(path).ok();
            let has = |name: &str, status: &str| {
                let mut conditions = crd["status"]["conditions"].as_array().into_iter().flatten();
                conditions.any(|found| found["type"] == name && found["status"] == status)
            };
            assert!(!has("NamesAccepted", "False"), "{}", crd["status"]);
            let mut versions = crd["spec"]["versions"].as_array().unwrap().iter();
            // Discovery lags, and kubectl and helm need it.
            has("Established", "True")
                && versions.all(|version| version["served"] != true || self.lists(&crd, version))
        });
    }

    fn lists(&self, crd: &Value, version: &Value) -> bool {
        let (group, version) = (crd["spec"]["group"].as_str(), version["name"].as_str());
        let found = self.get(&format!("/apis/{}/{}", group.unwrap(), version.unwrap())).body;
        let mut resources = found["resources"].as_array().into_iter().flatten();
        resources.any(|resource| resource["name"] == crd["spec"]["names"]["plural"])
    }

    /// Returns once every CRD change made so far is in force; call it after kubectl or helm.
    pub fn wait_for_crd_changes(&self) {
        self.plane.wait_for_crd_changes().unwrap();
    }
}
