//! The cluster's CRDs: how far each is with its migrations, and what to install next.

pub mod contract_note;
mod crd_migration;
mod defaults;
pub mod discover;
pub mod emptied;
pub mod guard;
pub mod layers;
pub mod phases;
pub mod preflight;
pub mod scale;
pub mod senders;
pub mod served;
pub mod shared_lists;
pub mod state;
mod unrecorded;

pub use self::crd_migration::{CrdMigration, Scope};
pub use self::defaults::ChangedDefaults;
pub use self::state::{CrdState, Tracked};
