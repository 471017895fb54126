//! Migration files, the engine that applies them, and what they mean for CRDs and manifests.

pub mod cluster_rules;
mod editor;
mod engine;
pub mod files;
mod format;
mod idempotence;
mod load;
mod overlay;
mod patches;
mod plan;
pub mod rules;
mod target;
mod template;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

#[cfg(any(fuzzing, test))]
pub use self::editor::rewrite;
#[cfg(feature = "cluster")]
pub use self::engine::tree::plant;
pub use self::engine::{Change, Conflict, Direction, Reshape};
pub use self::format::{MigrationFile, Step};
pub use self::load::{Listed, listed, load_all};
#[cfg(feature = "cluster")]
pub use self::overlay::loosened;
pub use self::overlay::{overlay, overlay_all};
pub use self::plan::{Plan, Versions};
pub use self::target::Target;
use crate::finding::Finding;
use crate::path::{FieldPath, Segment};
use crate::yaml::Node;

/// One document of a migration file, checked and ready to apply.
#[derive(Clone, Debug)]
pub struct Migration {
    pub target: Target,
    pub steps: Vec<Step>,
    pub file: PathBuf,
    /// The file's text and this document's layout, for line numbers and the spelling of values.
    text: Arc<str>,
    layout: Node,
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

fn step_path(index: usize) -> FieldPath {
    FieldPath::root().key("steps").child(Segment::Index(index))
}

#[cfg(test)]
mod test_support {
    use super::Migration;
    use crate::input::Text;
    use crate::report::Failure;

    pub fn parse(text: &str) -> Result<Vec<Migration>, Failure> {
        Migration::parse(&Text::from_bytes("migration.yaml".as_ref(), text.into()).unwrap())
    }

    /// A migration of any document, with these steps.
    pub fn migration(steps: &str) -> Migration {
        let text = format!("version: 1\ntarget: any\nsteps:\n{steps}");
        parse(&text).unwrap_or_else(|failure| panic!("{failure}")).remove(0)
    }
}
