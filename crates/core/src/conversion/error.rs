//! What can go wrong: with a whole conversion, and with one value of an object.

use std::fmt;

use crate::path::FieldPath;

/// Why migrations could not be read, or an object could not be converted.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A migration or a CRD cannot be read, or they do not fit together.
    Input,
    /// No migration has a `toVersion`, so there is nothing to convert.
    NoMigration,
    /// The converter lacks the CRD of a kind that it should convert.
    MissingSchema,
    /// A version has a field that no conversion can keep safe.
    UnsafeLayout,
    /// The request is no ConversionReview, which calls for HTTP status 400.
    Request,
    /// An object cannot be converted.
    Object,
}

impl ErrorKind {
    pub(super) fn because(self, cause: impl fmt::Display) -> Error {
        Error { kind: self, message: cause.to_string() }
    }
}

impl Error {
    pub(super) fn of(cause: impl fmt::Display) -> Self {
        ErrorKind::Object.because(cause)
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A value that did not come through a conversion which otherwise succeeded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    pub kind: FaultKind,
    pub path: FieldPath,
    /// Names the path, and never the value, which may be secret.
    pub message: String,
}

/// What became of the value in a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A step has no result for it. Only its own version shows it, out of the annotation.
    Unconvertible,
    /// The wanted version's schema does not allow it.
    Invalid,
    /// The annotation holds it, and a user may not set it that way.
    NotRestored,
    /// The annotation that may hold it cannot be read.
    Ignored,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
