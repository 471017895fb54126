//! `migrate cluster`, `migrate contract` and `migrate restore`.

mod backups;
pub mod fleet;
mod interruptions;
mod moves;
mod refusals;
mod restore;
mod scale;
mod shapes;
