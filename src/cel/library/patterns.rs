//! `matches`, `find` and `findAll`.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::Regex;

use super::strings::{limit, slice};
use super::{Function, define, function};
use crate::cel::cost::{Meter, Price};
use crate::cel::value::Val::{Bool, Int, Str};
use crate::cel::value::{Fault, Outcome, Shared, Val};
use crate::go::re2;

/// What compiling a pattern from the object counts as, in the meter's steps.
const COMPILE_WORK: usize = 5000;

pub static FUNCTIONS: &[Function] = &[
    function("(string) matches(string) bool", Price::Matches, matches),
    function("matches(string, string) bool", Price::Unit, matches),
    define!("(string) find(string) string", Price::Find, |meter| {
        [Str(text), pattern] => {
            slice(text, regex(pattern, meter)?.find(text).map_or(0..0, |found| found.range()))
        }
    }),
    define!(
        "(string) findAll(string) list<string>; (string) findAll(string, int) list<string>",
        Price::Find,
        |meter| {
            [Str(text), pattern] => find_all(text, pattern, usize::MAX, meter)?,
            [Str(text), pattern, Int(most)] => find_all(text, pattern, limit(*most), meter)?,
        }
    ),
];

/// A constant pattern, compiled when it is first used.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    pub characters: u64,
    compiled: OnceLock<Result<Regex, Fault>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        let characters = source.chars().count() as u64;
        Self { source: source.to_owned(), characters, compiled: OnceLock::new() }
    }
}

fn compile(source: &str) -> Result<Regex, Fault> {
    re2::compile(source).map_err(|error| match error {
        re2::Error::Invalid(why) => {
            Fault::Error(format!("`{source:.100}` is not an RE2 pattern: {why}"))
        }
        re2::Error::Unsupported(why) => {
            Fault::Unknown(format!("`{source:.100}` cannot be run: {why}"))
        }
    })
}

fn regex<'p>(pattern: &'p Val, meter: &mut Meter) -> Result<Cow<'p, Regex>, Fault> {
    match pattern {
        Val::Pattern(pattern) => {
            let compiled = pattern.compiled.get_or_init(|| compile(&pattern.source));
            compiled.as_ref().map(Cow::Borrowed).map_err(Fault::clone)
        }
        Str(source) => {
            // Counted repeats and Unicode classes can make a short pattern slow to compile.
            let weight = 1 + 20 * source.matches(['{', '\\']).count();
            meter.work(COMPILE_WORK * weight + 100 * source.len())?;
            compile(source).map(Cow::Owned)
        }
        _ => Err(Fault::NoOverload),
    }
}

fn matches<'a>(args: &mut [Val<'a>], meter: &mut Meter) -> Outcome<'a> {
    let text = args[0].as_str().ok_or(Fault::NoOverload)?;
    let pattern_length = if let Val::Pattern(pattern) = &args[1] {
        pattern.source.len()
    } else {
        args[1].text_bytes()
    };
    meter.work(text.len() / 4 * (1 + pattern_length / 64))?;
    Ok(Bool(regex(&args[1], meter)?.is_match(text)))
}

fn find_all<'a>(
    text: &Shared<'a, str>,
    pattern: &Val,
    most: usize,
    meter: &mut Meter,
) -> Outcome<'a> {
    let mut found = Vec::new();
    for each in regex(pattern, meter)?.find_iter(text).take(most) {
        meter.hold_items(1)?;
        found.push(slice(text, each.range()));
    }
    Ok(Val::list(found))
}
