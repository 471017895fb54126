//! `matches`, `find` and `findAll`.

use std::borrow::Cow;

use super::strings::{limit, slice};
use super::{Function, define, function};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::{self, Bool, Int, Str};
use crate::apiserver::cel::value::{Fault, Outcome, Shared, error, unknown};
use crate::apiserver::go::re2::{self, Kept, Regex};

pub static FUNCTIONS: &[Function] = &[
    function("(string) matches(string) bool", Price::Matches, matches),
    function("matches(string, string) bool", Price::GlobalMatches, matches),
    define!("(string) find(string) string", Price::Find, |meter| {
        [Str(text), pattern] => search(text, pattern, meter, |regex| {
            Ok(slice(text, regex.search(text).matches().next().unwrap_or(0..0)))
        })?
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
    compiled: Kept,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        let characters = source.chars().count() as u64;
        Self { source: source.to_owned(), characters, compiled: Kept::default() }
    }
}

/// Runs `search` with the compiled pattern, having counted the work of one pass over `text`.
fn search<'a>(
    text: &str,
    pattern: &Val,
    meter: &Meter,
    search: impl FnOnce(&Regex) -> Outcome<'a>,
) -> Outcome<'a> {
    let (source, compiled) = match pattern {
        Val::Pattern(pattern) => {
            let compiled = pattern.compiled.get(&pattern.source);
            if let Ok(Cow::Owned(for_this_use)) = &compiled {
                meter.work(for_this_use.bytes() / 16)?;
            }
            (&*pattern.source, compiled)
        }
        Str(source) => (&**source, compile_anew(source, meter)?.map(Cow::Owned)),
        _ => return Err(Fault::NoOverload),
    };
    match compiled {
        Ok(regex) => {
            meter.work(text.len().saturating_mul(4 + regex.width()) / 16)?;
            search(&regex)
        }
        Err(re2::Error::Invalid(why)) => {
            error(format!("`{source:.100}` is not an RE2 pattern: {why:.200}"))
        }
        Err(re2::Error::Unsupported(why)) => {
            unknown(format!("`{source:.100}` cannot be run: {why}"))
        }
    }
}

/// For a pattern that is not a constant.
fn compile_anew(source: &str, meter: &Meter) -> Result<Result<Regex, re2::Error>, Fault> {
    meter.work(5000 + 100 * source.len())?;
    let compiled = re2::compile(source);
    meter.hold_bytes(match &compiled {
        Ok(regex) => regex.bytes(),
        Err(re2::Error::Unsupported(_)) => re2::MAX_BYTES,
        Err(re2::Error::Invalid(_)) => 0,
    })?;
    Ok(compiled)
}

fn matches<'a>(args: &mut [Val<'a>], meter: &Meter) -> Outcome<'a> {
    let text = args[0].as_str().ok_or(Fault::NoOverload)?;
    search(text, &args[1], meter, |regex| Ok(Bool(regex.is_match(text))))
}

fn find_all<'a>(text: &Shared<'a, str>, pattern: &Val, most: usize, meter: &Meter) -> Outcome<'a> {
    search(text, pattern, meter, |regex| {
        let mut found = Vec::new();
        for range in regex.search(text).matches().take(most) {
            // To be sure of one match, the search may have read all the rest.
            meter.read_bytes(text.len() - range.start)?;
            meter.hold_items(1)?;
            found.push(slice(text, range));
        }
        Ok(Val::list(found))
    })
}
