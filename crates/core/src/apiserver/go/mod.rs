//! Small languages that the API server reads with Go's libraries, read here the same way.

pub mod formats;
pub mod names;
pub mod re2;
pub mod time;
pub mod url;
