//! Would the API server accept this CRD?

pub mod rules;
mod settings;

pub use settings::Settings;
