//! Documents that sops has encrypted. Its checksum covers every key and value, the plain ones too.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::DOCUMENT_ENCRYPTED;
use crdsmith_core::migration::steps_of;
use crdsmith_core::yaml::Document;
use serde_json::Value;

use super::embedded;
use super::route::Run;

const HELP: &str = "run `sops --decrypt --in-place FILE`, migrate it, and run `sops --encrypt \
                    --in-place FILE`; or pass it over with --exclude";

/// An error if the migrations would change an encrypted document, or if its encryption
/// hides whether they would. `followed` is what a kustomization needs the document to become.
pub fn check(document: &Document, followed: Option<&Value>, run: Run<'_>) -> Option<Finding> {
    let Document { value, layout, .. } = document;
    value.get("sops")?.get("mac")?;
    let finding =
        |message: &str| Finding::new(&DOCUMENT_ENCRYPTED, message).line(layout.line).help(HELP);
    let Run { migrations, direction, .. } = run;
    if embedded::migrated(value, run).as_ref() != Some(value)
        || followed.is_some_and(|new| new != value)
    {
        return Some(finding(
            "this document is encrypted with sops, and would not decrypt after an edit",
        ));
    }
    let is_hidden = |value: &Value| value.as_str().is_some_and(|text| text.starts_with("ENC["));
    let is_uncertain = if is_hidden(&value["kind"]) || is_hidden(&value["apiVersion"]) {
        steps_of(migrations).any(|step| !step.input_path(direction).select(value).is_empty())
    } else {
        let own = migrations.iter().filter(|one| one.target.matches(value, direction));
        own.flat_map(|one| &one.steps)
            .any(|step| step.path().select(value).iter().any(|(_, found)| is_hidden(found)))
    };
    let message = "this document is encrypted with sops, which hides whether it needs migrating";
    is_uncertain.then(|| finding(message))
}
