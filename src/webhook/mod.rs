//! The conversion webhook server.
