//! Talking to the API server.

pub mod admission;
pub mod client;
pub mod collection;
pub mod connection;
pub mod discovery;
mod exec_plugin;
mod pace;
pub mod pages;
pub mod permissions;
mod proxy;
