//! Reads and changes the cluster's CRDs.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND, Crd};
use serde_json::{Value, json};

use crate::cluster::api::client::{Answer, Client};
use crate::cluster::api::collection::{Collection, Part};
use crate::cluster::objects::rewrite::{Goal, Outcome, Ownership, Stop, Writer};
use crate::cluster::rules::CRD_UPDATE_REFUSED;
use crate::report;

/// How long servers get to take up a change that no request can show, such as a new rule.
const TAKE_UP: Duration = Duration::from_secs(1);

/// A CRD as the cluster has it.
#[derive(Clone, Debug)]
pub struct Installed {
    pub value: Value,
    pub crd: Crd,
}

impl Installed {
    pub fn of(mut value: Value) -> Result<Self> {
        // The items of a built-in list do not repeat their type.
        if let Some(fields) = value.as_object_mut() {
            fields.insert("apiVersion".into(), CRD_API_VERSION.into());
            fields.insert("kind".into(), CRD_KIND.into());
        }
        let unreadable = || format!("cannot read the CRD {}", value["metadata"]["name"]);
        Ok(Self { crd: Crd::from_value(&value).with_context(unreadable)?, value })
    }

    pub fn request(client: &Client, name: &str) -> Result<Answer> {
        client.send(Collection::of_crds(name).get(&json!({"metadata": {"name": name}}))?)
    }

    pub fn read(client: &Client, name: &str) -> Result<Self> {
        Self::of(Self::fetch(client, name)?)
    }

    fn fetch(client: &Client, name: &str) -> Result<Value> {
        let value = Self::request(client, name)?.accepted();
        value.with_context(|| format!("cannot read the CRD {name}"))
    }

    pub fn stored_versions(&self) -> &[String] {
        self.crd.status.as_ref().map_or(&[], |status| &status.stored_versions)
    }

    /// Under another schema, reads may hide values that a write would then erase.
    pub fn ensure_current(&self, client: &Client) -> Result<()> {
        self.ensure_same_versions(&Self::fetch(client, self.crd.name())?)
    }

    fn ensure_same_versions(&self, now: &Value) -> Result<()> {
        ensure!(
            now["spec"]["versions"] == self.value["spec"]["versions"],
            "something else changed the CRD {} during the run; stop it from applying another \
             schema, and run the command again",
            self.crd.name()
        );
        Ok(())
    }

    /// What the server would hold against `wanted`.
    pub fn refusal(&self, client: &Client, wanted: &Crd) -> Result<Option<Finding>> {
        let collection = Collection::of_crds(self.crd.name());
        let writer = Writer { client, collection: &collection };
        let attempt =
            |now: &Value| writer.put(Part::Main, &updated(now, wanted), true).map(|_| false);
        Ok(refusal(writer.retrying(self.value.clone(), attempt)?, wanted))
    }

    /// Installs `wanted` unless it is there. Whoever manages the CRD goes on owning it, so that
    /// their next apply meets no conflict.
    pub fn install(&mut self, client: &Client, wanted: &Crd, purpose: &str) -> Result<()> {
        let name = self.crd.name().to_owned();
        let collection = Collection::of_crds(&name);
        let writer = Writer { client, collection: &collection };
        let attempt = |now: &Value| -> Result<bool, Stop> {
            // The server's own spelling of the CRD is the one that can be compared.
            let preview = writer.put(Part::Main, &updated(now, wanted), true)?;
            if preview["spec"]["versions"] != now["spec"]["versions"] {
                self.ensure_same_versions(now)?;
            }
            let mut object = updated(now, wanted);
            object["spec"] = preview["spec"].clone();
            writer.reach(now, &Goal { object, ownership: Ownership::Follows(Vec::new()) })
        };
        let outcome = writer.retrying(Self::fetch(client, &name)?, attempt)?;
        if matches!(outcome, Outcome::Changed) {
            report::note(format_args!("{name}: {purpose}"));
            std::thread::sleep(TAKE_UP);
        }
        if let Some(finding) = refusal(outcome, wanted) {
            return Err(Failure(vec![finding]).into());
        }
        *self = Self::read(client, &name)?;
        Ok(())
    }

    /// Records that every object is stored in the storage version.
    pub fn trim_stored_versions(&mut self, client: &Client, storage: &str) -> Result<()> {
        let name = self.crd.name().to_owned();
        let collection = Collection::of_crds(&name);
        let writer = Writer { client, collection: &collection };
        let attempt = |now: &Value| {
            self.ensure_same_versions(now)?;
            let mut object = now.clone();
            object["status"]["storedVersions"] = json!([storage]);
            writer.reach(now, &Goal { object, ownership: Ownership::Follows(Vec::new()) })
        };
        if let Some(finding) = refusal(writer.retrying(self.value.clone(), attempt)?, &self.crd) {
            return Err(Failure(vec![finding]).into());
        }
        *self = Self::read(client, &name)?;
        Ok(())
    }
}

fn refusal(outcome: Outcome, crd: &Crd) -> Option<Finding> {
    let message = match outcome {
        Outcome::Unchanged | Outcome::Changed => return None,
        Outcome::Deleted => "the CRD has been deleted".to_owned(),
        Outcome::Failed(warning) if !warning.is_error() => {
            report::note_findings(&[*warning]);
            return None;
        }
        Outcome::Failed(finding) => finding.message,
    };
    Some(Finding::new(&CRD_UPDATE_REFUSED, message).crd(crd.name()))
}

/// `now` with the spec of `wanted`, and its labels and annotations beside those that are there.
/// An empty annotation of ours is taken off.
fn updated(now: &Value, wanted: &Crd) -> Value {
    let mut crd = now.clone();
    crd["spec"] = wanted.to_value()["spec"].take();
    // The certificate authority is usually injected after the CRD is applied.
    let authority = &now["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"];
    if let Some(Value::Object(config)) = crd.pointer_mut("/spec/conversion/webhook/clientConfig")
        && authority.is_string()
    {
        config.entry("caBundle").or_insert_with(|| authority.clone());
    }
    for (field, entries) in
        [("labels", &wanted.metadata.labels), ("annotations", &wanted.metadata.annotations)]
    {
        for (key, text) in entries
            .iter()
            .filter(|(key, _)| *key != crate::cluster::ownership::last_applied::ANNOTATION)
        {
            if !(text.is_empty() && key.starts_with("crdsmith/")) {
                crd["metadata"][field][key] = text.as_str().into();
            } else if let Some(Value::Object(present)) = crd["metadata"].get_mut(field) {
                present.remove(key);
            }
        }
    }
    crd
}
