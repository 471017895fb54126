//! The cluster's CRDs: finding them, and changing them without hiding a value.

pub mod contract_note;
pub mod defaults;
pub mod discover;
pub mod guard;
pub mod install;
pub mod layers;
pub mod phases;
pub mod preflight;
pub mod progress;
pub mod record;
pub mod scale;
pub mod served;
pub mod shared_lists;
mod unrecorded;
