//! Why the source alone does not give a schema.

use std::path::{Path, PathBuf};

use crate::syntax::tree::{Cause, Uncertainty};

pub type EvalResult<T> = Result<T, Box<Decline>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decline {
    pub reason: String,
    /// What would avoid it.
    pub help: Option<String>,
    /// The type or field that needs what cannot be read.
    pub item: Option<String>,
    pub site: Option<(PathBuf, usize)>,
    /// Cargo may put it right, by resolving the dependencies again.
    pub is_stale_lock: bool,
}

pub fn decline<T>(reason: impl Into<String>) -> EvalResult<T> {
    Err(Decline::new(reason))
}

impl Decline {
    pub fn new(reason: impl Into<String>) -> Box<Self> {
        Box::new(Self { reason: reason.into(), ..Self::default() })
    }
}

/// Each method keeps what a nearer cause has already said.
pub trait Explain {
    fn at(self, file: &Path, line: usize) -> Self;
    fn help(self, help: &str) -> Self;
    fn item(self, name: impl FnOnce() -> String) -> Self;
}

impl<T> Explain for EvalResult<T> {
    fn at(mut self, file: &Path, line: usize) -> Self {
        if let Err(decline) = &mut self {
            decline.site.get_or_insert_with(|| (file.to_owned(), line));
        }
        self
    }

    fn help(mut self, help: &str) -> Self {
        if let Err(decline) = &mut self {
            decline.help.get_or_insert_with(|| help.to_owned());
        }
        self
    }

    fn item(mut self, name: impl FnOnce() -> String) -> Self {
        if let Err(decline) = &mut self {
            decline.item.get_or_insert_with(name);
        }
        self
    }
}

pub fn undecided_cfg<T>() -> EvalResult<T> {
    decline("only a build can tell whether this `cfg` holds")
        .help("let the API types depend on the package's features alone")
}

pub fn attribute_macro<T>(name: &str) -> EvalResult<T> {
    decline(format!("`#[{name}]` may be a macro, which could change the item"))
        .help("write out what the macro makes")
}

pub fn certain(uncertainty: &Option<Uncertainty>) -> EvalResult<()> {
    let Some(Uncertainty { cause, file, line }) = uncertainty else { return Ok(()) };
    match cause {
        Cause::Cfg => undecided_cfg(),
        Cause::Attribute(name) => attribute_macro(name),
        Cause::Unreadable => decline("this file or item cannot be parsed")
            .help("fix what `cargo check` reports, or nest the item less deeply"),
    }
    .at(file, *line)
}
