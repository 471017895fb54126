//! Migrates the CRDs and custom resources of a live cluster.
//!
//! Connect a [`Client`] over your own [`Transport`], and pass it to [`migrate`], [`contract`],
//! [`restore`] or [`status`]. A finding's `help` is advice for users of the `crdsmith` command.
//!
//! Every call blocks, and none starts an async runtime. From async code, call through
//! `spawn_blocking`, and let the transport wait on the runtime's handle.
//!
//! Every object is written through `access::Writer`, which compares what the server keeps with what
//! was sent. A CRD is installed only once `crds::guard` has found that it hides no value.

mod access;
mod api;
mod backup;
mod contract;
mod crds;
mod error;
mod levels;
mod migrate;
mod object;
mod objects;
mod outcome;
mod ownership;
mod progress;
mod record;
#[cfg(test)]
mod released;
mod restore;
pub mod rules;
mod status;
pub mod upkeep;
mod validity;

pub use self::access::Installed;
pub use self::api::{Client, ClientOptions, Transport};
pub use self::backup::{BackupDirectory, BackupFile, BackupStore, History};
pub use self::contract::contract;
pub use self::crds::{CrdState, Scope};
pub use self::error::{Error, Result};
pub use self::migrate::{MigrateOptions, migrate};
pub use self::outcome::{Outcome, State};
pub use self::progress::Progress;
pub use self::restore::{RestoreOptions, restore};
pub use self::status::{KindStatus, MigrationStatus, status};
