//! What a restore is asked to do.

use std::path::Path;

use crate::BackupStore;

pub struct RestoreOptions<'a> {
    pub backup: &'a Path,
    pub apply: bool,
    pub force: bool,
    pub recreate: bool,
    /// Has `backup`, and takes the one that this run writes.
    pub backups: &'a dyn BackupStore,
}
