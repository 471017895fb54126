//! Talking to the API server.

pub mod client;
pub mod collection;
pub mod connection;
pub mod pace;
pub mod pages;
pub mod permissions;
