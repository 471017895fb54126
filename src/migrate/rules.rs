//! The rules of this module.

crate::finding::rules! {}
