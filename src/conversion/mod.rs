//! Converts objects between API versions.
