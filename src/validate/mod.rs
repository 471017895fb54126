//! Would the API server accept, and keep, this object?

pub mod rules;
