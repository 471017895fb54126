//! Semantic versions.

use std::cmp::Ordering;
use std::sync::Arc;

use super::conversions::not_a;
use super::{Function, define, since};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Outcome;
use crate::apiserver::cel::value::Val::{self, Bool, Int, Str};

const SINCE: u32 = since::SEMVER;

pub static FUNCTIONS: &[Function] = &[
    define!("semver(string) Semver; semver(string, bool) Semver", Price::Parse(1), {
        [Str(text)] => semver(text, false)?,
        [Str(text), Bool(lenient)] => semver(text, *lenient)?,
    })
    .since(SINCE),
    define!("isSemver(string) bool; isSemver(string, bool) bool", Price::Parse(1), {
        [Str(text)] => Bool(semver(text, false).is_ok()),
        [Str(text), Bool(lenient)] => Bool(semver(text, *lenient).is_ok()),
    })
    .since(SINCE),
    define!("(Semver) major() int", Price::Unit, {
        [Val::Semver(a)] => Int(a.core[0].cast_signed())
    })
    .since(SINCE),
    define!("(Semver) minor() int", Price::Unit, {
        [Val::Semver(a)] => Int(a.core[1].cast_signed())
    })
    .since(SINCE),
    define!("(Semver) patch() int", Price::Unit, {
        [Val::Semver(a)] => Int(a.core[2].cast_signed())
    })
    .since(SINCE),
    define!("(Semver) isGreaterThan(Semver) bool", Price::Unit, {
        [Val::Semver(a), Val::Semver(b)] => Bool(a.compare(b).is_gt())
    })
    .since(SINCE),
    define!("(Semver) isLessThan(Semver) bool", Price::Unit, {
        [Val::Semver(a), Val::Semver(b)] => Bool(a.compare(b).is_lt())
    })
    .since(SINCE),
    define!("(Semver) compareTo(Semver) int", Price::Unit, {
        [Val::Semver(a), Val::Semver(b)] => Int(a.compare(b) as i64)
    })
    .since(SINCE),
];

#[derive(Debug)]
pub struct Semver {
    core: [u64; 3],
    prerelease: Vec<Identifier>,
    /// Of its text.
    pub length: usize,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Semver {
    fn parse(text: &str) -> Option<Self> {
        let (rest, build) = text.split_once('+').unwrap_or((text, "0"));
        let (core, prerelease) =
            rest.split_once('-').map_or((rest, None), |(core, pre)| (core, Some(pre)));
        let core: Vec<_> = core.split('.').map(number).collect::<Option<_>>()?;
        let identifiers = prerelease.into_iter().flat_map(|prerelease| prerelease.split('.'));
        let prerelease = identifiers.map(identifier).collect::<Option<_>>()?;
        build.split('.').all(is_word).then_some(Self {
            core: core.try_into().ok()?,
            prerelease,
            length: text.len(),
        })
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let rank = |version: &Self| (version.core, version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| self.prerelease.cmp(&other.prerelease))
    }
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number: &u64| number.to_string() == text)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn identifier(text: &str) -> Option<Identifier> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return number(text).map(Identifier::Number);
    }
    is_word(text).then(|| Identifier::Word(text.to_owned()))
}

/// Drops a leading `v` and leading zeros, and fills in a missing minor and patch.
fn normalised(text: &str) -> Option<String> {
    let trim = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() <= 1 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> =
        text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(trim).collect();
    if parts.len() < 3 && parts.last()?.contains(['+', '-']) {
        return None;
    }
    parts.resize(3, "0".to_owned());
    Some(parts.join("."))
}

fn semver<'a>(text: &str, lenient: bool) -> Outcome<'a> {
    let parsed = if lenient {
        normalised(text).and_then(|text| Semver::parse(&text))
    } else {
        Semver::parse(text)
    };
    parsed.map_or_else(
        || not_a(text, "a semantic version"),
        |version| Ok(Val::Semver(Arc::new(version))),
    )
}
