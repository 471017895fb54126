//! `crdsmith schema`.

use anyhow::Result;
use crdsmith_core::migration::MigrationFile;
use schemars::generate::SchemaSettings;

use crate::cli::Exit;
use crate::config::Config;
use crate::report;

/// Print the JSON Schema of crdsmith's own files, for editors
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  crdsmith schema config > crdsmith.schema.json
  crdsmith schema migration > migrations/schema.json

For yaml-language-server, start the YAML file with
  # yaml-language-server: $schema=crdsmith.schema.json")]
pub struct Args {
    /// The kind of file
    #[arg(value_enum, value_name = "KIND")]
    file: Kind,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// crdsmith.yaml
    Config,
    /// A migration file
    Migration,
}

pub fn run(args: Args) -> Result<Exit> {
    // Editors' YAML support knows draft 7 best.
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match args.file {
        Kind::Config => generator.into_root_schema_for::<Config>(),
        Kind::Migration => generator.into_root_schema_for::<MigrationFile>(),
    };
    report::print_bytes(format!("{:#}\n", schema.as_value()).as_bytes()).map(|()| Exit::Fine)
}
