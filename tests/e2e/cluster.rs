//! `migrate cluster`, `contract`, `restore` and `status`.

mod admission;
mod backups;
mod connecting;
pub mod controller;
pub mod conversion;
pub mod fleet;
mod history;
mod interruptions;
mod kubeconfigs;
mod losses;
mod moves;
mod random;
mod refusals;
mod restore;
mod scale;
mod shapes;
mod values;
pub mod versions;
