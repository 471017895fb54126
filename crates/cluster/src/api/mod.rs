//! Talking to the API server.

mod client;
mod collection;
pub mod discovery;
mod pace;
mod pages;
pub mod permissions;

pub use self::client::{Answer, Client, ClientOptions, Transport};
pub use self::collection::{Collection, FIELD_MANAGER, Part};
pub use self::permissions::Writes;
