//! Checks and upgrades an operator's CRDs, converts their objects, and migrates their storage.

mod background;
mod certificate;
mod check;
mod conversion;
mod error;
mod keeper;
mod kind;
mod operator;
mod order;
mod report;
mod route;
mod settings;
mod stamp;
mod storage;
mod transport;
mod upgrade;

pub use self::error::{Error, Problem};
pub use self::operator::{Operator, Running};

use std::sync::{Mutex, MutexGuard, PoisonError};

type Result<T, E = Error> = std::result::Result<T, E>;

/// No lock here guards a value that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Schemas and objects nest deeper than a default stack allows.
fn thread() -> std::thread::Builder {
    std::thread::Builder::new()
        .name("crdsmith".into())
        .stack_size(crdsmith_core::limits::STACK_BYTES)
}
