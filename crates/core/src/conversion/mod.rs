//! Converts objects between API versions, as `crdsmith webhook` does. Within one version, a
//! controller reads both shapes with [`migrated!`](crate::migrated).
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
mod edits;
mod error;
mod hop;
#[doc(hidden)]
pub mod item_key;
#[doc(hidden)]
pub mod kept;
#[doc(hidden)]
pub mod reader;
mod review;
mod route;
mod server_limits;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::{Value, json};

#[doc(hidden)]
pub use self::annotation::ANNOTATION;
use self::annotation::Annotation;
pub use self::error::{Error, ErrorKind, Fault, FaultKind};
#[doc(inline)]
pub use self::reader::{Migrated, Reader};
pub use self::review::Answer;
#[doc(hidden)]
pub use self::server_limits::too_deeply_nested;
use crate::document::{CrdSet, Text};
use crate::finding::Failure;
use crate::migration::{Change, Migration};
use crate::model::Crd;

/// Converts objects both ways along a chain of migrations.
///
/// What the wanted version cannot hold is kept in the `crdsmith/conversion` annotation, and comes
/// back when the object returns to the version that had it.
#[derive(Clone, Debug)]
pub struct Converter {
    migrations: Vec<Migration>,
    crds: Vec<Crd>,
}

#[doc(hidden)]
pub struct Converted {
    pub object: Value,
    pub faults: Vec<Fault>,
}

impl Converter {
    /// Reads the text of migration files. Those without a `toVersion` are passed over.
    pub fn new(migrations: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        Self::of(parse_all(migrations)?, Vec::new())
    }

    /// Adds the CRDs in a YAML or JSON text. With a kind's CRD, the annotation also keeps the
    /// fields that a version lacks and no migration mentions, which the API server would prune.
    pub fn with_crds(mut self, crds: &str) -> Result<Self, Error> {
        let file =
            named_text("CRDs", crds)?.parse().map_err(|error| bad_input(Failure::from(error)))?;
        let crds = CrdSet::of(file).complete().map_err(bad_input)?;
        if crds.is_empty() {
            return Err(ErrorKind::Input.because("the text holds no CustomResourceDefinition"));
        }
        self.crds.extend(crds.into_iter().map(|file| file.crd));
        Self::of(self.migrations, self.crds)
    }

    /// Fails unless the converter has the CRD of each kind that its migrations name.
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
        Ok(())
    }

    /// Converts an empty object along each migration, for a health check.
    pub fn probe(&self) -> Result<(), Error> {
        for (migration, crd) in
            self.migrations.iter().flat_map(|one| self.crds.iter().map(move |crd| (one, crd)))
        {
            let target = &migration.target;
            let ends =
                [&target.version, &target.to_version].map(|name| crd.version(name.as_ref()?));
            if let [Some(from), Some(to)] = ends.map(|end| end.filter(|_| target.names(crd))) {
                let [from, to] = [from, to].map(|end| format!("{}/{}", crd.spec.group, end.name));
                self.convert(json!({"apiVersion": from, "kind": crd.spec.names.kind}), &to)?;
            }
        }
        Ok(())
    }

    /// Converts one object, whole or partial, to an `apiVersion` such as `example.com/v1`.
    pub fn convert(&self, object: Value, api_version: &str) -> Result<Value, Error> {
        self.convert_with_changes(object, api_version).map(|(object, _)| object)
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
        Ok(Self { migrations, crds })
    }

    /// Converts without keeping or restoring anything, and says what the steps changed.
    #[doc(hidden)]
    pub fn apply_steps(
        &self,
        mut object: Value,
        api_version: &str,
    ) -> Result<(Value, Vec<Change>), Error> {
        Annotation::take(&mut object);
        let (mut object, changes) = self.convert_with_changes(object, api_version)?;
        Annotation::take(&mut object);
        Ok((object, changes))
    }

    fn convert_with_changes(
        &self,
        mut object: Value,
        api_version: &str,
    ) -> Result<(Value, Vec<Change>), Error> {
        let hops = self.route(&object, api_version)?;
        let mut changes = Vec::new();
        if hops.is_empty() {
            return Ok((object, changes));
        }
        let mut annotation = Annotation::take(&mut object);
        for hop in hops {
            object = hop.take(object, &mut annotation, &mut changes).map_err(Error::of)?;
        }
        annotation.put(&mut object);
        object["apiVersion"] = api_version.into();
        Ok((object, changes))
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

fn bad_input(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Input.because(cause)
}

fn named_text(name: &str, text: &str) -> Result<Text, Error> {
    Text::from_bytes(Path::new(name), text.into()).map_err(|error| bad_input(Failure::from(error)))
}
