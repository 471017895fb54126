//! What a restore is asked to do.

use std::path::Path;

use crdsmith_core::apiserver::lint::Settings;

use crate::BackupStore;

pub struct RestoreOptions<'a> {
    pub backup: &'a Path,
    pub apply: bool,
    pub force: bool,
    pub recreate: bool,
    /// What the user accepts by name.
    pub levels: &'a Settings,
    /// Has `backup`, and takes the one that this run writes.
    pub backups: &'a dyn BackupStore,
}
