//! Why a run could not go on. Whatever the error, it is safe to start the run again.

use crdsmith_core::conversion;
use crdsmith_core::finding::Failure;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the run was cancelled")]
    Cancelled,
    /// Findings that rule out the run, such as missing permissions.
    #[error(transparent)]
    Blocked(#[from] Failure),
    /// A request got no answer. The client retries these for a while.
    #[error("{0}")]
    Unreachable(String),
    /// There are no credentials that the server accepts.
    #[error("{0}")]
    Credentials(String),
    /// The server refused a request that the run cannot do without.
    #[error("cannot {action}: {message}")]
    Server { action: String, status: u16, message: String },
    /// The server stayed away, or did not act on a change of a CRD in time.
    #[error("{0}")]
    Timeout(String),
    #[error("something else changed the CRD {0} during the run")]
    CrdChanged(String),
    #[error("the new CRDs lack {0}, which a migration is for")]
    NewCrdMissing(String),
    #[error("{0}")]
    BackupNotWritten(String),
    #[error("this backup is of another {crd}, at {server}")]
    BackupOfOtherCrd { crd: String, server: String },
    /// A migration, CRD, annotation or backup cannot be read, or does not fit this cluster.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] rayon::ThreadPoolBuildError),
}

impl From<conversion::Error> for Error {
    fn from(error: conversion::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}
