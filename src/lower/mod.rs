//! From schemars' output to a CRD.

pub mod rules;
