//! What the engine did to an object, or why it would not.

use std::fmt;

use serde_json::Value;

use crate::finding::Finding;
use crate::migration::object_name;
use crate::migration::rules::OBJECT_UNMIGRATABLE;
use crate::path::FieldPath;

/// One change. Its paths have only keys and indices, and hold for the object as the changes
/// before it left it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Moved {
        from: FieldPath,
        to: FieldPath,
        /// `from`, or its topmost ancestor that was emptied and removed with it.
        removed: FieldPath,
        /// `to`, or its topmost ancestor that had to be created. `None` if `to` held the same
        /// value already.
        created: Option<FieldPath>,
    },
    /// `value` is lost.
    Removed {
        path: FieldPath,
        value: Value,
    },
    /// A field or list item is new. `created` is `path` or its topmost new ancestor.
    Added {
        path: FieldPath,
        created: FieldPath,
    },
    Replaced {
        path: FieldPath,
        old: Value,
        new: Value,
    },
    Reshaped {
        path: FieldPath,
        old: Value,
        how: Reshape,
    },
}

impl Change {
    /// The topmost path whose value the change takes away or makes.
    pub fn origin(&self) -> &FieldPath {
        match self {
            Self::Moved { removed: path, .. }
            | Self::Added { created: path, .. }
            | Self::Removed { path, .. }
            | Self::Replaced { path, .. }
            | Self::Reshaped { path, .. } => path,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reshape {
    IntoList,
    /// The first item took the list's place.
    OutOfList,
    IntoObject {
        key: String,
    },
    /// The value under `key` took the object's place.
    OutOfObject {
        key: String,
    },
    ListToMap {
        key: String,
    },
    MapToList {
        key: String,
    },
}

/// Why an object cannot be migrated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: FieldPath,
    pub message: String,
    pub help: &'static str,
}

impl Conflict {
    pub(super) fn new(path: &FieldPath, message: String, help: &'static str) -> Self {
        Self { path: path.clone(), message, help }
    }

    /// The conflict as a finding about `object`, which it names.
    pub fn finding(&self, object: &Value) -> Finding {
        let name = object_name(object);
        let message = match object["kind"].as_str() {
            Some(kind) if name.is_empty() => format!("{kind}: {}", self.message),
            Some(kind) => format!("{kind} {name}: {}", self.message),
            None => self.message.clone(),
        };
        Finding::new(&OBJECT_UNMIGRATABLE, message).path(self.path.clone()).help(self.help)
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message, self.help)
    }
}

impl std::error::Error for Conflict {}
