//! What the API server does with a CRD and with its objects.

pub mod cel;
pub mod go;
pub mod lint;
pub mod ratchet;
pub mod validate;
