//! Example API types.
