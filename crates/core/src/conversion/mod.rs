//! Converts objects between API versions, as `crdsmith webhook` does. Within one version, a
//! controller reads both shapes with [`migrating_client!`](crate::migrating_client).
//!
//! An operator that has a webhook server already passes the body of each request to
//! [`Converter::review`], and answers with the result.
//!
//! ```
//! use crdsmith_core::conversion::Converter;
//! use serde_json::json;
//!
//! let converter = Converter::new(["
//! version: 1
//! target: {group: example.com, kind: Widget, version: v1beta1, toVersion: v1}
//! steps:
//!   - move: {from: spec.pod.tolerations, to: spec.tolerations}
//! "])?;
//! # let version = |name: &str, field: &str| json!({"name": name, "served": true, "storage": name == "v1",
//! #     "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object",
//! #         "properties": {field: {"x-kubernetes-preserve-unknown-fields": true}}}}}}});
//! # let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
//! #     "metadata": {"name": "widgets.example.com"}, "spec": {"group": "example.com",
//! #     "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
//! #     "versions": [version("v1beta1", "pod"), version("v1", "tolerations")]}}).to_string();
//! let converter = converter.with_crds(&crd)?;
//!
//! let answer = converter.review(json!({
//!     "apiVersion": "apiextensions.k8s.io/v1",
//!     "kind": "ConversionReview",
//!     "request": {
//!         "uid": "705ab4f5",
//!         "desiredAPIVersion": "example.com/v1",
//!         "objects": [{
//!             "apiVersion": "example.com/v1beta1",
//!             "kind": "Widget",
//!             "metadata": {"name": "a"},
//!             "spec": {"pod": {"tolerations": [{"key": "gpu"}]}},
//!         }],
//!     },
//! }))?;
//!
//! let converted = &answer["response"]["convertedObjects"][0];
//! assert_eq!(converted["spec"], json!({"tolerations": [{"key": "gpu"}]}));
//! # Ok::<(), crdsmith_core::conversion::Error>(())
//! ```

mod annotation;
#[doc(hidden)]
pub mod condition;
mod edits;
mod error;
mod hop;
#[doc(hidden)]
pub mod item_key;
#[doc(hidden)]
pub mod kept;
#[doc(hidden)]
pub mod layout;
#[doc(hidden)]
pub mod place;
#[doc(hidden)]
pub mod reader;
mod review;
mod route;
#[doc(hidden)]
pub mod rules;
mod server_limits;
#[cfg(test)]
mod tests;
mod trip;
mod vetting;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

#[doc(hidden)]
pub use self::annotation::ANNOTATION;
use self::annotation::{Annotation, unreadable_annotation};
pub use self::error::{Error, ErrorKind, Fault, FaultKind};
use self::layout::{Hazard, Leg, Remedy};
#[doc(inline)]
pub use self::reader::{Migrated, Reader};
pub use self::review::Answer;
#[doc(hidden)]
pub use self::server_limits::too_deeply_nested;
use self::trip::Trip;
use crate::apiserver::validate::Validator;
use crate::document::{CrdSet, Text};
use crate::finding::Failure;
use crate::kube_version::KubeVersion;
use crate::migration::{Change, Migration};
use crate::model::Crd;
use crate::path::{FieldPath, Segment, exact};

/// Converts objects both ways along a chain of migrations.
///
/// What the wanted version cannot hold is kept in the `crdsmith/conversion` annotation, and comes
/// back when the object returns to the version that had it. It converts nothing without the CRDs.
#[derive(Clone, Debug)]
pub struct Converter {
    migrations: Vec<Migration>,
    crds: Vec<Crd>,
    judges: Arc<Judges>,
    hazards: Vec<Hazard>,
}

/// For each CRD, one for each version.
struct Judges(Vec<Vec<Validator<'static>>>);

impl fmt::Debug for Judges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Judges")
    }
}

#[doc(hidden)]
pub struct Converted {
    pub object: Value,
    pub faults: Vec<Fault>,
    /// The values that the annotation holds for this version, and that will never be restored.
    pub refused: Vec<FieldPath>,
}

impl Converter {
    /// Reads the text of migration files. Those without a `toVersion` are passed over.
    /// [`with_crds`](Self::with_crds) has to follow.
    pub fn new(migrations: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        Self::of(parse_all(migrations)?, Vec::new())
    }

    /// Adds the CRDs in a YAML or JSON text. Fails if one has a field that no conversion can keep
    /// safe, such as a status field that only one version has.
    pub fn with_crds(mut self, crds: &str) -> Result<Self, Error> {
        let file =
            named_text("CRDs", crds)?.parse().map_err(|error| bad_input(Failure::from(error)))?;
        let crds = CrdSet::of(file).complete().map_err(bad_input)?;
        if crds.is_empty() {
            return Err(bad_input("the text holds no CustomResourceDefinition"));
        }
        self.crds.extend(crds.into_iter().map(|file| file.crd));
        let converter = Self::of(self.migrations, self.crds)?;
        converter.refuse_hazards().map(|()| converter)
    }

    /// Fails unless the converter has the CRD of each kind that its migrations name, and can
    /// convert each safely. Call it before serving.
    pub fn check(&self) -> Result<(), Error> {
        for migration in &self.migrations {
            let target = &migration.target;
            for kind in &target.kinds {
                if !self.crds.iter().any(|crd| target.names(crd) && crd.spec.names.kind == *kind) {
                    let file = migration.file.display();
                    let message = format!("there is no CRD of {kind}, which {file} converts");
                    return Err(ErrorKind::MissingSchema.because(message));
                }
            }
        }
        self.refuse_hazards()
    }

    /// Converts an empty object between each two versions, for a health check.
    pub fn probe(&self) -> Result<(), Error> {
        self.legs().into_iter().try_for_each(|Leg { crd, from, to, .. }| {
            let [from, to] = [from, to].map(|end| format!("{}/{}", crd.spec.group, end.name));
            self.convert(json!({"apiVersion": from, "kind": crd.spec.names.kind}), &to).map(drop)
        })
    }

    /// Converts one object, whole or partial, to an `apiVersion` such as `example.com/v1`.
    pub fn convert(&self, object: Value, api_version: &str) -> Result<Value, Error> {
        self.convert_for_server(object, api_version).map(|converted| converted.object)
    }

    #[doc(hidden)]
    pub fn of(mut migrations: Vec<Migration>, crds: Vec<Crd>) -> Result<Self, Error> {
        migrations.retain(|migration| {
            migration.target.to_version.is_some() && migration.target.to_group.is_none()
        });
        if migrations.is_empty() {
            let message =
                "no migration goes from one version to another; give its target a `toVersion`";
            return Err(ErrorKind::NoMigration.because(message));
        }
        route::refuse_cycles(&migrations)?;
        for (migration, crd) in
            migrations.iter().flat_map(|one| crds.iter().map(move |crd| (one, crd)))
        {
            migration.check_expressions(crd).map_err(|found| bad_input(Failure::from(found)))?;
        }
        let judges_of = |crd: &Crd| {
            let judge = |version| Validator::of_version(crd, version, KubeVersion::default());
            crd.spec.versions.iter().map(judge).collect()
        };
        let judges = Judges(crds.iter().map(judges_of).collect()).into();
        let converter = Self { migrations, crds, judges, hazards: Vec::new() };
        let hazards = converter.legs().iter().flat_map(Leg::hazards).collect();
        Ok(Self { hazards, ..converter })
    }

    #[doc(hidden)]
    pub fn hazards(&self) -> &[Hazard] {
        &self.hazards
    }

    fn refuse_hazards(&self) -> Result<(), Error> {
        let fatal = self.hazards.iter().filter(|hazard| hazard.remedy == Remedy::RefuseToStart);
        let findings: Vec<_> = fatal.map(|hazard| hazard.finding.clone()).collect();
        match findings.is_empty() {
            true => Ok(()),
            false => Err(ErrorKind::UnsafeLayout.because(Failure(findings))),
        }
    }

    /// Runs the steps without pruning, keeping or restoring anything, and says what they changed.
    #[doc(hidden)]
    pub fn apply_steps(
        &self,
        mut object: Value,
        api_version: &str,
    ) -> Result<(Value, Vec<Change>), Error> {
        let mut changes = Vec::new();
        Annotation::take(&mut object);
        for hop in self.route(&object, api_version)?.1 {
            let arrival = hop.way.apply(&object).map_err(Error::of)?;
            object = arrival.object;
            changes.extend(arrival.account.changes);
        }
        object["apiVersion"] = api_version.into();
        Ok((object, changes))
    }

    /// Where the steps take a field of `object`, unless they drop it.
    #[doc(hidden)]
    pub fn place_of(
        &self,
        object: &Value,
        path: FieldPath,
        api_version: &str,
    ) -> Option<FieldPath> {
        let (_, hops) = self.route(object, api_version).ok()?;
        hops.iter().try_fold(path, |path, hop| hop.way.follow(&path).to)
    }

    /// Like `convert`, and says which values did not come through.
    #[doc(hidden)]
    pub fn convert_for_server(
        &self,
        mut object: Value,
        api_version: &str,
    ) -> Result<Converted, Error> {
        let ((index, hops), levels) =
            (self.route(&object, api_version)?, server_limits::depth(&object));
        let (Some(first), Some(last)) = (hops.first(), hops.last()) else {
            server_limits::check(&object, levels)?;
            return Ok(Converted { object, faults: Vec::new(), refused: Vec::new() });
        };
        let crd = &self.crds[index];
        if let Some(unknown) = [first.from, last.to].iter().find(|side| side.schema().is_none()) {
            let message =
                format!("the converter's {} has no schema for {}", crd.name(), unknown.name);
            return Err(ErrorKind::MissingSchema.because(message));
        }
        // They are often most of an object, and no step may touch them.
        let managers = exact::take(&mut object, &["metadata", "managedFields"].map(Segment::key));
        let faults = unreadable_annotation(&object).into_iter().collect();
        let annotation = Annotation::take(&mut object);
        let mut trip = Trip { converter: self, crd, hops: &hops, annotation, faults };
        let mut object = trip.take(&object)?;
        let refused = trip.annotation.refused(last.to.name);
        trip.annotation.put(&mut object);
        managers.into_iter().for_each(|managers| object["metadata"]["managedFields"] = managers);
        server_limits::check(&object, levels)?;
        Ok(Converted { object, faults: trip.faults, refused })
    }
}

fn parse_all(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Migration>, Error> {
    let mut all = Vec::new();
    for (index, text) in texts.into_iter().enumerate() {
        let text = named_text(&format!("migration {}", index + 1), text.as_ref())?;
        all.extend(Migration::parse(&text).map_err(bad_input)?);
    }
    Ok(all)
}

fn bad_input(cause: impl fmt::Display) -> Error {
    ErrorKind::Input.because(cause)
}

fn named_text(name: &str, text: &str) -> Result<Text, Error> {
    Text::from_bytes(Path::new(name), text.into()).map_err(|error| bad_input(Failure::from(error)))
}
