//! Migrates manifests, and the patches and values that go with them.

pub mod diff;
mod editor;
mod embedded;
mod encrypted;
pub mod files;
pub mod kustomize;
mod load;
mod manifest;
mod markdown;
mod patches;
mod pieces;
pub mod proof;
mod route;
mod search;
mod stage;
mod template;
pub mod values;
mod variables;

#[cfg(any(fuzzing, test))]
pub use self::editor::rewrite;
pub use self::load::{listed, load_all};
pub use self::route::Run;

#[cfg(test)]
mod test_support {
    use crdsmith_core::document::Text;
    use crdsmith_core::finding::Failure;
    use crdsmith_core::migration::Migration;

    pub fn parse(text: &str) -> Result<Vec<Migration>, Failure> {
        Migration::parse(&Text::from_bytes("migration.yaml".as_ref(), text.into()).unwrap())
    }

    /// A migration of any document, with these steps.
    pub fn migration(steps: &str) -> Migration {
        let text = format!("version: 1\ntarget: any\nsteps:\n{steps}");
        parse(&text).unwrap_or_else(|failure| panic!("{failure}")).remove(0)
    }
}
