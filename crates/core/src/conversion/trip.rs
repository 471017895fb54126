//! One object on its way to another version.
//!
//! Each hop converts, restores what the annotation holds for the new version, tries the way back,
//! and keeps whatever that would not bring back.

use std::cell::LazyCell;

use serde_json::Value;

use super::annotation::Annotation;
use super::hop::{Hop, Side, is_under};
use super::kept::{self, Entry, list_at};
use super::layout::{Hazard, Remedy, has_status_subresource};
use super::vetting::{Refusal, Vetting};
use super::{ANNOTATION, Converter, Error, Fault, FaultKind};
use crate::finding::Finding;
use crate::model::Crd;
use crate::path::FieldPath;

pub struct Trip<'a> {
    pub converter: &'a Converter,
    pub crd: &'a Crd,
    pub hops: &'a [Hop<'a>],
    pub annotation: Annotation,
    pub faults: Vec<Fault>,
}

impl Trip<'_> {
    pub fn take(&mut self, source: &Value) -> Result<Value, Error> {
        let mut object = None;
        for index in 0..self.hops.len() {
            object = Some(self.hop(index, object.as_ref().unwrap_or(source))?);
        }
        let object = object.unwrap_or_else(|| source.clone());
        if let (Some(first), Some(last)) = (self.hops.first(), self.hops.last()) {
            self.validate((first.from, source), (last.to, &object));
        }
        Ok(object)
    }

    fn hop(&mut self, index: usize, source: &Value) -> Result<Value, Error> {
        let (hop, to) = (&self.hops[index], self.hops[index].to.name);
        let arrival = hop.run(source).map_err(Error::of)?;
        for path in arrival.unconvertible {
            if self.is_status(&path) {
                return Err(Error::of(format!(
                    "{path} has no form in {to}, and an annotation cannot keep a status"
                )));
            }
            let message = format!("{path} has no form in {to}, so only {} shows it", hop.from.name);
            self.faults.push(Fault { kind: FaultKind::Unconvertible, path, message });
        }
        let converted = self.restore(index, source, arrival.object)?;

        let back = hop.reversed();
        let returned = back.run(&converted).map_err(Error::of)?.object;
        let plain = LazyCell::new(|| back.run_plain(&converted, self.crd));
        let keys = |list: &FieldPath| hop.way.item_keys(list, [hop.from.schema(), hop.to.schema()]);
        let mut entries = kept::entries(source, &returned, &keys, &|path| list_at(&plain, path));
        entries.retain(|entry| !self.is_status(&entry.path()));
        self.annotation.kept.insert(hop.from.name.to_owned(), entries);
        drop(plain);
        Ok(converted)
    }

    fn restore(&mut self, index: usize, source: &Value, converted: Value) -> Result<Value, Error> {
        let (hop, ahead) = (&self.hops[index], &self.hops[index + 1..]);
        let Some(entries) = self.annotation.kept.remove(hop.to.name) else { return Ok(converted) };
        let of_status = |entry: &Entry| self.is_status(&entry.path()).then_some(Refusal::Status);
        let mut refusals: Vec<_> = entries.iter().map(of_status).collect();
        let vetting = Vetting {
            converter: self.converter,
            crd: self.crd,
            hop,
            ahead,
            source,
            converted: &converted,
        };
        let restored = vetting.restore(&entries, &mut refusals).map_err(Error::of)?;
        for (entry, refusal) in entries.into_iter().zip(refusals) {
            refusal
                .into_iter()
                .try_for_each(|refusal| self.refuse(hop, source, &entry, refusal))?;
        }
        Ok(restored)
    }

    /// A refused value may be someone's only copy. So it stays in the annotation, out of use.
    fn refuse(
        &mut self,
        hop: &Hop<'_>,
        source: &Value,
        entry: &Entry,
        refusal: Refusal,
    ) -> Result<(), Error> {
        let (from, to, path) = (hop.from.name, hop.to.name, entry.path());
        let trail = hop.way.reversed().follow(&path);
        let why = match refusal {
            _ if !entry.holds_a_value() => return Ok(()),
            Refusal::Outdated => return Ok(()),
            // An edit of a computed value outdates the kept one.
            Refusal::Expressible if !trail.changed_by.is_empty() => return Ok(()),
            Refusal::UnsureItem if trail.may_drop || entry.is_spelling() => return Ok(()),
            Refusal::UnsureItem if self.refuses_write(to, &path) => {
                return Err(Error::of(format!(
                    "nothing tells which item {path} belongs to after this edit, since {from} lacks \
                     that field and the list has no key; make the edit in {to}, or delete and add \
                     items in separate writes"
                )));
            }
            // Server-side apply also converts parts of an object, which are no writes.
            Refusal::Invalid
                if self.refuses_write(to, &path) && errors(hop.from, source).is_empty() =>
            {
                return Err(Error::of(format!(
                    "{to} does not allow this edit beside the value of {path}, which {from} lacks; \
                     make the edit in {to}"
                )));
            }
            Refusal::UnsureItem => "nothing tells which item it belongs to".to_owned(),
            Refusal::Expressible => format!("{from} has its own field for it"),
            Refusal::Invalid => format!("{to} would refuse a write of it"),
            Refusal::Status => "only the status subresource may set it".to_owned(),
            Refusal::Untried => "too many other entries were refused".to_owned(),
        };
        let message = format!("not restoring {path} from the annotation {ANNOTATION}: {why}");
        self.faults.push(Fault { kind: FaultKind::NotRestored, path, message });
        self.annotation.refuse(to, entry);
        Ok(())
    }

    fn refuses_write(&self, version: &str, path: &FieldPath) -> bool {
        self.converter.hazards.iter().any(|Hazard { finding, remedy }| {
            *remedy == Remedy::RefuseWrite
                && finding.crd.as_deref() == Some(self.crd.name())
                && finding.version.as_deref() == Some(version)
                && finding.path.as_ref().is_some_and(|own| own.covers(path))
        })
    }

    fn is_status(&self, path: &FieldPath) -> bool {
        is_under("status", path) && has_status_subresource(self.crd)
    }

    /// The server does not validate what a conversion gives. An object that was invalid before
    /// does not count, such as the part of one that server-side apply converts.
    fn validate(&mut self, before: (Side<'_>, &Value), after: (Side<'_>, &Value)) {
        let found = errors(after.0, after.1);
        if found.is_empty() || !errors(before.0, before.1).is_empty() {
            return;
        }
        for Finding { rule, path, .. } in found {
            let path = path.unwrap_or_default();
            let message = format!("{path} is not valid in {} ({})", after.0.name, rule.id);
            self.faults.push(Fault { kind: FaultKind::Invalid, path, message });
        }
    }
}

fn errors(side: Side<'_>, object: &Value) -> Vec<Finding> {
    let mut found = side.judge.map(|it| it.judge(object, None).findings).unwrap_or_default();
    found.retain(|it| it.is_error() && !it.path.iter().any(|it| is_under("metadata", it)));
    found
}
