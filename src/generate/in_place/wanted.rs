//! Which parts of a CRD in a file follow the sources, and which are the wrapper's.

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::overlay::record;
use crdsmith_core::model::{Conversion, Crd, Subresources, Version, WebhookClientConfig};
use serde_json::{Value, json};

use super::copy::{CrdCopy, METADATA_MAPS, block_at, templated_conversion};
use super::lines::{Action, Line};
use super::outline::{Block, find};
use super::refusal;

/// `own` without what a chart rightly adds or changes: labels, annotations, and where its webhook is.
pub fn without_wrapper(mut own: Crd, fresh: &Crd) -> Crd {
    own.metadata.labels.retain(|key, _| fresh.metadata.labels.contains_key(key));
    own.metadata.annotations.retain(|key, _| fresh.metadata.annotations.contains_key(key));
    if let Some((own, fresh)) = own.spec.conversion.as_mut().zip(fresh.spec.conversion.as_ref()) {
        take_address(own, fresh);
    }
    own
}

fn take_address(conversion: &mut Conversion, from: &Conversion) -> Option<()> {
    let client = conversion.webhook.as_mut()?.client_config.as_mut()?;
    let WebhookClientConfig { ca_bundle, service, .. } = from.webhook.clone()?.client_config?;
    client.ca_bundle = ca_bundle;
    let (own, from) = client.service.as_mut().zip(service)?;
    (own.name, own.namespace) = (from.name, from.namespace);
    Some(())
}

/// `subresources: {}`, which kube writes, means nothing.
pub fn drop_empty_subresources(versions: &mut [Version]) {
    for version in versions {
        version.subresources.take_if(|it| *it == Subresources::default());
    }
}

pub struct Wanted<'a> {
    pub lines: &'a [Line<'a>],
    pub copy: &'a CrdCopy,
    pub is_template: bool,
}

impl Wanted<'_> {
    /// What the copy should say, which says `own` now.
    pub fn value(&self, own: &Value, fresh: &Crd) -> Result<Value, Box<Finding>> {
        let mut spec = fresh.spec.clone();
        drop_empty_subresources(&mut spec.versions);
        spec.conversion = self.conversion(own, fresh)?;
        // Charts spell this default out for tools that compare it with the cluster's.
        let is_spelled_out = own["spec"]["preserveUnknownFields"] == false;
        spec.preserve_unknown_fields =
            spec.preserve_unknown_fields.or(is_spelled_out.then_some(false));
        let mut wanted = own.clone();
        wanted["spec"] = json!(spec);
        let maps = [&fresh.metadata.labels, &fresh.metadata.annotations];
        for (map, entries) in METADATA_MAPS.into_iter().zip(maps) {
            for (key, value) in entries {
                let is_computed =
                    self.block(&["metadata", map, key]).is_some_and(|it| it.has_output(self.lines));
                if !is_computed && own["metadata"][map][key] != **value {
                    self.check_room(own, map, key)?;
                    wanted["metadata"][map][key] = value.as_str().into();
                }
            }
        }
        if !fresh.metadata.annotations.contains_key(record::ANNOTATION) {
            self.close_migrations(&mut wanted["metadata"]);
        }
        Ok(wanted)
    }

    fn block(&self, path: &[&str]) -> Option<Block> {
        block_at(self.lines, &self.copy.keys, path)
    }

    fn conversion(&self, own: &Value, fresh: &Crd) -> Result<Option<Conversion>, Box<Finding>> {
        let own: Option<Conversion> =
            serde_json::from_value(own["spec"]["conversion"].clone()).ok();
        let Some(mut wanted) = fresh.spec.conversion.clone() else { return Ok(own) };
        let spec = find(&self.copy.keys, "spec");
        let refuse = |at: usize, what: &str| {
            let message = format!("the sources convert by `{}`, and {what}", wanted.strategy);
            let help = "write this `conversion` into the template, with the chart's own service";
            Err(refusal(at, message, help).detail(json!(wanted).to_string()).into())
        };
        match (own, templated_conversion(self.lines, &self.copy.keys)) {
            (Some(own), Some(_)) if own.strategy == wanted.strategy => Ok(Some(own)),
            (_, Some(block)) => refuse(block.lines.start, "this template does not"),
            (Some(own), None) if own.webhook.is_some() => {
                take_address(&mut wanted, &own);
                Ok(Some(wanted))
            }
            // An `include` writes it.
            (None, None) if spec.is_some_and(|it| it.hidden_keys(self.lines).is_some()) => Ok(None),
            _ if self.is_template && fresh.has_webhook() => {
                refuse(self.copy.first_line(), "the template names no webhook")
            }
            _ => Ok(Some(wanted)),
        }
    }

    /// Fails unless a key that is set in this map of the metadata is certain to be rendered.
    fn check_room(&self, own: &Value, map: &str, key: &str) -> Result<(), Box<Finding>> {
        let lines = self.lines;
        let Some(metadata) = self.block(&["metadata"]) else { return Ok(()) };
        let is_conditional = |it: &Block| {
            let line = &lines[it.lines.start];
            line.action != Action::None || line.branch != lines[metadata.lines.start].branch
        };
        let obstacle = match self.block(&["metadata", map]) {
            None => metadata.hidden_keys(lines),
            Some(block) if is_conditional(&block) => Some(block.lines.start),
            Some(block) if block.children(lines).is_empty() => block.body().find(|at| {
                let (line, head) = (&lines[*at], &lines[block.lines.start]);
                // For an empty map, `toYaml` writes `{}`, beside which no key can stand.
                let may_be_flow = line.written.contains("toYaml") && line.branch == head.branch;
                line.is_output() && (may_be_flow || line.column != head.column + 2)
            }),
            Some(_) => None,
        };
        let is_map = own["metadata"].is_object()
            && (own["metadata"][map].is_null() || own["metadata"][map].is_object());
        let Some(at) = obstacle.or((!is_map).then_some(metadata.lines.start)) else {
            return Ok(());
        };
        let message =
            format!("`{key}` has to be among the CRD's {map}, which the template computes");
        let help = format!(
            "write `{map}:` on a line of its own, outside any condition, and put the actions below \
             it inside `{{{{ with }}}}`"
        );
        Err(refusal(at, message, help))
    }

    /// Of the annotations that the sources lack, only this one is known to be crdsmith's.
    fn close_migrations(&self, metadata: &mut Value) -> Option<()> {
        let metadata = metadata.as_object_mut()?;
        let annotations = metadata.get_mut("annotations")?.as_object_mut()?;
        annotations.remove(record::ANNOTATION)?;
        if annotations.is_empty() {
            match self
                .block(&["metadata", "annotations"])
                .is_some_and(|it| it.has_output(self.lines))
            {
                true => metadata.insert("annotations".into(), Value::Null),
                false => metadata.remove("annotations"),
            };
        }
        Some(())
    }
}
