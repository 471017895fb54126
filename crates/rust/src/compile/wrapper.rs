//! Learning how cargo would compile a crate, so that the probe can be compiled as part of it.
//!
//! Cargo starts crdsmith as its `RUSTC_WRAPPER`. Every call goes on to the compiler, except the one
//! for that crate, which is printed instead. Cargo passes what a compiler prints on to its caller.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

/// Set while crdsmith is the wrapper. Its value is the user's own wrapper, or empty.
const VARIABLE: &str = "CRDSMITH_RUSTC_WRAPPER";

/// Marks the call that is wanted, and keeps cargo from taking it for an ordinary build.
const MARKER: &str = "--cfg=crdsmith_probe";

/// One call of the compiler.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// The program, then its arguments.
    pub words: Vec<String>,
    pub variables: Vec<(OsString, OsString)>,
    pub directory: PathBuf,
}

impl Invocation {
    /// Ends a `cargo rustc` so that one line of its output is an invocation, as JSON.
    pub fn ask_for(cargo_rustc: &mut Command, users_wrapper: Option<&Path>) -> Result<()> {
        let program = env::current_exe().context("cannot find crdsmith's own executable")?;
        cargo_rustc
            .env("RUSTC_WRAPPER", program)
            .env(VARIABLE, users_wrapper.unwrap_or(Path::new("")));
        cargo_rustc.args(["--", MARKER]);
        Ok(())
    }

    /// The name and the file of each `--extern`.
    pub fn externs(&self) -> impl Iterator<Item = (&str, &str)> {
        let values = self.words.windows(2).filter(|pair| pair[0] == "--extern");
        values.filter_map(|pair| pair[1].split_once('='))
    }
}

/// Acts as the wrapper, if cargo started this process as one. `print` writes to standard output.
pub fn wrap_rustc(print: Print) -> Option<Result<ExitCode>> {
    Some(call(env::var_os(VARIABLE)?, env::args_os().skip(1).collect(), print))
}

type Print = fn(&[u8]) -> Result<()>;

fn call(users_wrapper: OsString, words: Vec<OsString>, print: Print) -> Result<ExitCode> {
    if words.iter().any(|word| word == MARKER) {
        let invocation = Invocation {
            words: words.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            // The job server ends with cargo.
            variables: env::vars_os().filter(|(name, _)| name != "CARGO_MAKEFLAGS").collect(),
            directory: env::current_dir()?,
        };
        print((serde_json::to_string(&invocation)? + "\n").as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut words = Some(users_wrapper).filter(|it| !it.is_empty()).into_iter().chain(words);
    let program = words.next().context("cargo named no compiler")?;
    let status = Command::new(&program).args(words).status();
    let status = status.with_context(|| format!("cannot start {}", program.display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
