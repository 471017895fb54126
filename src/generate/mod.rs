//! From config to the bytes of every output.

pub mod rules;
