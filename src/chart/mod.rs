//! Helm charts.

pub mod rules;
