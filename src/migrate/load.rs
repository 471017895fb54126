//! Reads migration files.

use std::path::{Path, PathBuf};

use crdsmith_core::finding::Failure;
use crdsmith_core::migration::{Listed, Migration, idempotence};

use crate::config::Project;
use crate::input::read_text;

/// The migrations of these files, in order.
pub fn load_all(files: &[PathBuf]) -> Result<Vec<Migration>, Failure> {
    let mut migrations = Vec::new();
    for file in files {
        migrations.extend(load(file)?);
    }
    idempotence::check_together(&migrations.iter().collect::<Vec<_>>())?;
    Ok(migrations)
}

/// The config's migrations, in order.
pub fn listed(project: &Project) -> Result<Vec<Listed>, Failure> {
    let mut all = Vec::new();
    for entry in &project.config.migrations {
        let migrations = load(&project.path(&entry.file))?.into_iter();
        all.extend(migrations.map(|migration| Listed { migration, phase: entry.phase }));
    }
    idempotence::check_together(&all.iter().map(|one| &one.migration).collect::<Vec<_>>())?;
    Ok(all)
}

fn load(file: &Path) -> Result<Vec<Migration>, Failure> {
    Migration::parse(&read_text(file)?)
}
