//! Migration files, and the engine that applies them to an object.

pub mod engine;
mod examples;
mod expressions;
pub mod format;
mod groups;
pub mod idempotence;
mod load;
mod meaning;
mod old_fields;
pub mod overlay;
pub mod rules;
pub mod target;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::engine::{Account, Change, Conflict, Direction, Fate, Hints, Reshape};
pub use self::format::{MigrationFile, Step};
pub use self::meaning::{Container, Effect};
pub use self::old_fields::{default_at, learn_defaults};
pub use self::target::Target;
use crate::finding::Finding;
use crate::model::Schema;
use crate::path::{FieldPath, Segment};
use crate::yaml::Node;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The CRD keeps the old path beside the new one.
    #[default]
    Expand,
    /// The CRD keeps the old path but refuses new use of it.
    Tombstone,
    /// The old path is gone.
    Done,
}

/// A migration that the config lists.
#[derive(Clone, Debug)]
pub struct Listed {
    pub migration: Migration,
    pub phase: Phase,
}

/// One document of a migration file, checked and ready to apply.
#[derive(Clone, Debug)]
pub struct Migration {
    pub target: Target,
    pub steps: Vec<Step>,
    pub old_fields: BTreeMap<FieldPath, Schema>,
    /// The defaults at the ends of its moves, as far as they are known. An open CRD has none there.
    pub defaults: BTreeMap<FieldPath, Value>,
    pub file: PathBuf,
    /// The file's text and this document's layout, for line numbers and the spelling of values.
    pub text: Arc<str>,
    pub layout: Node,
}

impl Migration {
    /// Gives a finding this migration's file, and the line of a step or else of the target.
    pub fn locate(&self, finding: Finding, step: Option<usize>) -> Finding {
        let path = step.map_or_else(|| FieldPath::root().key("target"), step_path);
        finding.file(&self.file).line(self.layout.line_of(&path))
    }

    /// The paths that migrated objects no longer use.
    pub fn old_paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.steps.iter().filter_map(Step::old_path)
    }
}

/// The steps of all these migrations, in order.
pub fn steps_of(migrations: &[Migration]) -> impl Iterator<Item = &Step> {
    migrations.iter().flat_map(|migration| &migration.steps)
}

/// `namespace/name`, which is also the order in which the API server lists objects.
pub fn object_name(object: &Value) -> String {
    let parts = ["namespace", "name"].map(|key| object["metadata"][key].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

pub fn step_path(index: usize) -> FieldPath {
    FieldPath::root().key("steps").child(Segment::Index(index))
}

#[cfg(test)]
mod test_support {
    use super::Migration;
    use crate::document::Text;
    use crate::finding::Failure;

    pub fn parse(text: &str) -> Result<Vec<Migration>, Failure> {
        Migration::parse(&Text::from_bytes("migration.yaml".as_ref(), text.into()).unwrap())
    }

    /// A migration of any document, with these steps.
    pub fn migration(steps: &str) -> Migration {
        let text = format!("version: 1\ntarget: any\nsteps:\n{steps}");
        parse(&text).unwrap_or_else(|failure| panic!("{failure}")).remove(0)
    }
}
