//! Why the server cannot start, or cannot take a new certificate or converter.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use crdsmith_core::conversion;

/// Why the server cannot start, or cannot take a new certificate or converter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Error {
    /// The converter lacks a schema, or cannot convert these versions safely.
    Converter(conversion::Error),
    /// A file of the certificate cannot be read.
    Unreadable { file: PathBuf, cause: Arc<io::Error> },
    /// The certificate or its key cannot be used.
    Identity(String),
    /// The threads that convert cannot be started.
    Threads(Arc<io::Error>),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converter(error) => error.fmt(f),
            Self::Unreadable { file, cause } => {
                write!(f, "cannot read {}: {cause}", file.display())
            }
            Self::Identity(problem) => f.write_str(problem),
            Self::Threads(cause) => write!(f, "cannot start a thread: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
