//! Why the operator must not start, and what it should know if it does.

use std::{fmt, io};

use crdsmith_core::finding::Finding;
use crdsmith_core::wording::{first_few, inert};

use crate::webhook;

const LISTED: usize = 20;

/// Why the operator must not start. No stored value is lost, and it is safe to try again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A CRD, migration or setting that the operator gave cannot be used.
    #[error("{0}")]
    Input(String),
    /// A CRD is not installed, and the operator does not install it.
    #[error("the CRD {crd} is not installed; apply the CRDs of this release")]
    CrdMissing { crd: String },
    /// An installed CRD would prune or refuse what this binary writes.
    #[error("the installed CRD {crd} does not fit this operator: {}. To fix this, {fix}", list(.problems))]
    CrdMismatch { crd: String, problems: Vec<Problem>, fix: String },
    /// This release's CRD would hide a stored value, or some object cannot be converted.
    #[error(
        "the CRD {crd} is not upgraded: {}. Go back to the previous release, correct those \
         objects, and upgrade again",
        list(.problems)
    )]
    UpgradeRefused { crd: String, problems: Vec<Problem> },
    /// Objects are stored in a version that this release can neither read nor convert.
    #[error(
        "objects of {crd} may still be stored as {version}, which this release cannot convert. \
         First run the last release that has {version}, until the CRD's status.storedVersions \
         no longer lists it"
    )]
    ReleaseSkipped { crd: String, version: String },
    /// The operator's ServiceAccount lacks a right.
    #[error("{0}; `crdsmith generate` writes the role that the operator needs")]
    Forbidden(String),
    /// Others kept changing a CRD or the Secret.
    #[error("something else keeps changing {0}")]
    Contended(String),
    /// The API server is away, or refuses a request.
    #[error("{0}")]
    Cluster(String),
    /// No certificate can be made.
    #[error("cannot make the webhook's certificate: {0}")]
    Certificate(String),
    /// The conversion webhook cannot use its migrations or its certificate.
    #[error(transparent)]
    Webhook(#[from] webhook::Error),
    /// The webhook's port is taken, or a thread cannot start.
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: io::Error },
    /// The operator, or its runtime, is shutting down.
    #[error("the operator is stopping")]
    Stopped,
}

/// One fault of a CRD or its objects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The CRD's name.
    pub crd: String,
    /// The API version, such as `v1`.
    pub version: Option<String>,
    /// The field, such as `spec.tolerations`.
    pub path: Option<String>,
    /// What is wrong, in words that name the field.
    pub message: String,
}

impl Problem {
    pub(super) fn of_crd(crd: &str, message: String) -> Self {
        Self { crd: crd.to_owned(), version: None, path: None, message }
    }

    pub(super) fn of_finding(finding: Finding) -> Self {
        Self {
            crd: finding.crd.unwrap_or_default(),
            version: finding.version,
            path: finding.path.map(|path| path.to_string()),
            message: finding.message,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Users choose names and keys, and must not be able to forge a line of the log.
        f.write_str(&inert(&self.message).replace('\n', " "))
    }
}

pub fn list(problems: &[Problem]) -> String {
    first_few(&problems.iter().map(Problem::to_string).collect::<Vec<_>>(), LISTED)
}

impl Error {
    pub(super) fn input(cause: impl fmt::Display) -> Self {
        Self::Input(cause.to_string())
    }

    pub(super) fn no_thread(cause: io::Error) -> Self {
        Self::System { action: "start a thread".into(), cause }
    }
}

#[doc(hidden)]
impl From<crdsmith_cluster::Error> for Error {
    fn from(error: crdsmith_cluster::Error) -> Self {
        use crdsmith_cluster::Error::{Blocked, Cancelled, CrdChanged, Server};
        match error {
            Cancelled => Self::Stopped,
            CrdChanged(crd) => Self::Contended(crd),
            Server { status: 403, .. } => Self::Forbidden(error.to_string()),
            Blocked(failure) => {
                let is_denied =
                    |it: &Finding| it.rule == &crdsmith_cluster::rules::PERMISSION_MISSING;
                let error =
                    if failure.0.iter().any(is_denied) { Self::Forbidden } else { Self::Cluster };
                error(list(&failure.0.into_iter().map(Problem::of_finding).collect::<Vec<_>>()))
            }
            _ => Self::Cluster(error.to_string()),
        }
    }
}
