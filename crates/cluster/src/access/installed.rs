//! Reads and changes the cluster's CRDs.

use std::time::Duration;

use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND, Crd};
use serde_json::{Value, json};

use super::{Goal, Stop, WriteResult, Writer};
use crate::api::{Answer, Client, Collection, Part};
use crate::ownership::{Managers, last_applied};
use crate::rules::CRD_UPDATE_REFUSED;
use crate::{Error, Progress, Result};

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
        let crd = Crd::from_value(&value).map_err(|error| {
            Error::Invalid(format!("cannot read the CRD {}: {error}", value["metadata"]["name"]))
        })?;
        Ok(Self { crd, value })
    }

    /// Visits every CRD of the cluster.
    pub fn for_each(client: &Client, mut visit: impl FnMut(Self) -> Result<()>) -> Result<()> {
        client.for_each_page(&Collection::of_crds(""), |page, _| {
            page.into_iter().try_for_each(|value| visit(Self::of(value)?))
        })
    }

    pub fn request(client: &Client, name: &str) -> Result<Answer> {
        Collection::of_crds(name).get(client, &json!({"metadata": {"name": name}}))
    }

    pub fn read(client: &Client, name: &str) -> Result<Self> {
        Self::of(Self::fetch(client, name)?)
    }

    fn fetch(client: &Client, name: &str) -> Result<Value> {
        Self::request(client, name)?.accepted(format!("read the CRD {name}"))
    }

    pub fn stored_versions(&self) -> &[String] {
        self.crd.status.as_ref().map_or(&[], |status| &status.stored_versions)
    }

    /// Under another schema, reads may hide values that a write would then erase.
    pub fn ensure_current(&self, client: &Client) -> Result<()> {
        self.ensure_same_versions(&Self::fetch(client, self.crd.name())?)
    }

    fn ensure_same_versions(&self, now: &Value) -> Result<()> {
        let is_same = now["spec"]["versions"] == self.value["spec"]["versions"];
        if is_same { Ok(()) } else { Err(Error::CrdChanged(self.crd.name().to_owned())) }
    }

    /// What the server would hold against `wanted`.
    pub fn refusal(&self, client: &Client, wanted: &Crd) -> Result<Option<Finding>> {
        let writer = Writer { client, collection: &Collection::of_crds(self.crd.name()) };
        let attempt =
            |now: &Value| writer.put(Part::Main, &updated(now, wanted), true).map(|_| false);
        Ok(refusal(client, writer.retrying(self.value.clone(), attempt)?, wanted))
    }

    /// Installs `wanted` unless it is there. Whoever manages the CRD goes on owning it, so that
    /// their next apply meets no conflict.
    pub fn install(&mut self, client: &Client, wanted: &Crd, purpose: &str) -> Result<()> {
        let name = self.crd.name().to_owned();
        let writer = Writer { client, collection: &Collection::of_crds(&name) };
        let attempt = |now: &Value| -> Result<bool, Stop> {
            // The server's own spelling of the CRD is the one that can be compared.
            let preview = writer.put(Part::Main, &updated(now, wanted), true)?;
            if preview["spec"]["versions"] != now["spec"]["versions"] {
                self.ensure_same_versions(now)?;
            }
            let mut object = updated(now, wanted);
            object["spec"] = preview["spec"].clone();
            writer.update(now, &Goal::of(object))
        };
        let outcome = writer.retrying(Self::fetch(client, &name)?, attempt)?;
        if matches!(outcome, WriteResult::Changed) {
            client.report(Progress::CrdUpdated { crd: &name, change: purpose });
            client.sleep(TAKE_UP)?;
        }
        self.read_back(client, outcome)
    }

    /// `wanted` as the server would spell it.
    pub fn preview(&self, client: &Client, wanted: &Crd) -> Result<Self> {
        let (name, object) = (self.crd.name(), updated(&self.value, wanted));
        match Collection::of_crds(name).replace(client, Part::Main, &object, true)? {
            answer if answer.status == 409 => Err(Error::CrdChanged(name.to_owned())),
            answer => Self::of(answer.accepted(format!("update the CRD {name}"))?),
        }
    }

    /// Like `install`, for one of several writers: it fails if anyone has changed the spec or the
    /// annotations since they were read, unless to the same end.
    pub fn replace(&mut self, client: &Client, wanted: &Crd) -> Result<()> {
        let writer = Writer { client, collection: &Collection::of_crds(self.crd.name()) };
        let is_same = |a: &Value, b: &Value| {
            ["/spec", "/metadata/annotations"].iter().all(|part| a.pointer(part) == b.pointer(part))
        };
        let attempt = |now: &Value| {
            let mut object = updated(now, wanted);
            let preview = writer.put(Part::Main, &object, true)?;
            if !is_same(now, &self.value) && !is_same(now, &preview) {
                return Err(Error::CrdChanged(self.crd.name().to_owned()).into());
            }
            object["spec"] = preview["spec"].clone();
            writer.update(now, &Goal::of(object))
        };
        let outcome = writer.retrying(self.value.clone(), attempt)?;
        let before = self.crd.spec.versions.clone();
        self.read_back(client, outcome)?;
        if self.crd.spec.versions == before { Ok(()) } else { client.sleep(TAKE_UP) }
    }

    /// Whether a write stopped before it had handed the CRD's fields back to their owners.
    pub fn is_half_written(&self) -> bool {
        Managers::need_restoring(&self.value)
    }

    /// Records that every object is stored in the storage version.
    pub fn trim_stored_versions(&mut self, client: &Client, storage: &str) -> Result<()> {
        let writer = Writer { client, collection: &Collection::of_crds(self.crd.name()) };
        let attempt = |now: &Value| {
            self.ensure_same_versions(now)?;
            let mut object = now.clone();
            object["status"]["storedVersions"] = json!([storage]);
            writer.update(now, &Goal::of(object))
        };
        let outcome = writer.retrying(self.value.clone(), attempt)?;
        self.read_back(client, outcome)
    }

    fn read_back(&mut self, client: &Client, outcome: WriteResult) -> Result<()> {
        if let Some(finding) = refusal(client, outcome, &self.crd) {
            return Err(Failure(vec![finding]).into());
        }
        *self = Self::read(client, self.crd.name())?;
        Ok(())
    }
}

fn refusal(client: &Client, outcome: WriteResult, crd: &Crd) -> Option<Finding> {
    let message = match outcome {
        WriteResult::Unchanged | WriteResult::Changed => return None,
        WriteResult::Deleted => "the CRD has been deleted".to_owned(),
        WriteResult::Failed(warning) if !warning.is_error() => {
            client.report(Progress::Warning(&warning));
            return None;
        }
        WriteResult::Failed(finding) => finding.message,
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
        for (key, text) in entries.iter().filter(|(key, _)| *key != last_applied::ANNOTATION) {
            if !(text.is_empty() && key.starts_with("crdsmith/")) {
                crd["metadata"][field][key] = text.as_str().into();
            } else if let Some(Value::Object(present)) = crd["metadata"].get_mut(field) {
                present.remove(key);
            }
        }
    }
    crd
}
