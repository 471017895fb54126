//! Functions on strings. Positions count characters.

use std::ops::Range;

use super::{Function, define, since};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::{self, Bool, Int, List, Str};
use crate::apiserver::cel::value::{self, Fault, Outcome, Shared, error};

pub static FUNCTIONS: &[Function] = &[
    define!("(string) contains(string) bool", Price::Contains, {
        [Str(text), Str(part)] => Bool(text.contains(&**part))
    }),
    define!("(string) startsWith(string) bool", Price::Affix, {
        [Str(text), Str(part)] => Bool(text.starts_with(&**part))
    }),
    define!("(string) endsWith(string) bool", Price::Affix, {
        [Str(text), Str(part)] => Bool(text.ends_with(&**part))
    }),
    define!("(string) charAt(int) string", Price::Unit, |meter| {
        [Str(text), Int(position)] => {
            meter.work(text.len().min(position.unsigned_abs() as usize) / 8)?;
            let start = offset(text, *position)?;
            slice(text, start..text.ceil_char_boundary(start + 1))
        }
    }),
    define!("(string) indexOf(string) int; (string) indexOf(string, int) int", Price::Scan, |meter| {
        [Str(text), Str(part)] => index_of(text, part, 0, false, meter)?,
        [Str(text), Str(part), Int(from)] => index_of(text, part, *from, false, meter)?,
    }),
    define!(
        "(string) lastIndexOf(string) int; (string) lastIndexOf(string, int) int",
        Price::Scan,
        |meter| {
            [Str(text), Str(part)] => position(text, text.rfind(&**part)),
            [Str(text), Str(part), Int(from)] => index_of(text, part, *from, true, meter)?,
        }
    ),
    define!("(string) lowerAscii() string", Price::Rewrite, |meter| {
        [Str(text)] => built(text.to_ascii_lowercase(), meter)?
    }),
    define!("(string) upperAscii() string", Price::Rewrite, |meter| {
        [Str(text)] => built(text.to_ascii_uppercase(), meter)?
    }),
    define!("(string) trim() string", Price::Rewrite, {
        [Str(text)] => {
            let end = text.trim_end().len();
            slice(text, end - text.trim().len()..end)
        }
    }),
    define!("(string) substring(int) string; (string) substring(int, int) string", Price::Rewrite, {
        [Str(text), Int(start)] => slice(text, offset(text, *start)?..text.len()),
        [Str(_), Int(start), Int(end)] if start > end => {
            error("a substring ends before it starts")?
        },
        [Str(text), Int(start), Int(end)] => {
            slice(text, offset(text, *start)?..offset(text, *end)?)
        },
    }),
    define!(
        "(string) replace(string, string) string; (string) replace(string, string, int) string",
        Price::Replace,
        |meter| {
            [Str(text), Str(old), Str(new)] => replace(text, old, new, usize::MAX, meter)?,
            [Str(text), Str(old), Str(new), Int(most)] => {
                replace(text, old, new, limit(*most), meter)?
            },
        }
    ),
    define!(
        "(string) split(string) list<string>; (string) split(string, int) list<string>",
        Price::Split,
        |meter| {
            [Str(text), Str(separator)] => split(text, separator, usize::MAX, meter)?,
            [Str(text), Str(separator), Int(most)] => split(text, separator, limit(*most), meter)?,
        }
    ),
    define!(
        "(list<string>) join() string; (list<string>) join(string) string",
        Price::Join,
        |meter| {
            [List(items)] => join(items, "", meter)?,
            [List(items), Str(separator)] => join(items, separator, meter)?,
        }
    ),
    define!("strings.quote(string) string", Price::Quote, |meter| {
        [Str(text)] => built(quote(text), meter)?
    })
    .since(since::MORE_STRINGS),
];

/// A negative count means all.
pub fn limit(count: i64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

pub fn slice<'a>(text: &Shared<'a, str>, range: Range<usize>) -> Val<'a> {
    match text {
        Shared::Borrowed(text) => Str(Shared::Borrowed(&text[range])),
        Shared::Owned(text) => Val::text(&text[range]),
    }
}

fn built<'a>(text: String, meter: &Meter) -> Outcome<'a> {
    meter.hold_bytes(text.len())?;
    Ok(Val::text(text))
}

/// The byte at which a character starts. The end of the text is a position too.
fn offset(text: &str, position: i64) -> Result<usize, Fault> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    let found = usize::try_from(position).ok().and_then(|position| starts.nth(position));
    found.map_or_else(|| error(format!("index out of range: {position}")), Ok)
}

fn position<'a>(text: &str, offset: Option<usize>) -> Val<'a> {
    offset.map_or(Int(-1), |offset| Val::count(text[..offset].chars().count()))
}

fn index_of<'a>(text: &str, part: &str, from: i64, backwards: bool, meter: &Meter) -> Outcome<'a> {
    if part.is_empty() && !meter.is_corrected {
        return Ok(Int(from));
    }
    if usize::try_from(from).is_ok_and(|from| from >= text.chars().count()) {
        return Ok(position(text, part.is_empty().then_some(text.len())));
    }
    let start = offset(text, from)?;
    let found = if backwards {
        text[..text.floor_char_boundary(start + part.len())].rfind(part)
    } else {
        text[start..].find(part).map(|found| start + found)
    };
    Ok(position(text, found))
}

fn replace<'a>(text: &str, old: &str, new: &str, most: usize, meter: &Meter) -> Outcome<'a> {
    let added = text.matches(old).take(most).count().saturating_mul(new.len());
    meter.hold_bytes(text.len().saturating_add(added))?;
    Ok(Val::text(text.replacen(old, new, most)))
}

fn split<'a>(text: &Shared<'a, str>, separator: &str, most: usize, meter: &Meter) -> Outcome<'a> {
    if most == 0 || (text.is_empty() && separator.is_empty()) {
        return Ok(Val::list(Vec::new()));
    }
    // An empty separator cuts between characters, and not at the ends.
    let cuts = text.match_indices(separator).map(|(cut, _)| cut);
    let cuts = cuts.filter(|cut| !separator.is_empty() || (1..text.len()).contains(cut));
    let (mut parts, mut start) = (Vec::new(), 0);
    for end in cuts.take(most - 1).chain([text.len()]) {
        meter.hold_items(1)?;
        parts.push(slice(text, start..end));
        start = end + separator.len();
    }
    Ok(Val::list(parts))
}

fn join<'a>(items: &value::List, separator: &str, meter: &Meter) -> Outcome<'a> {
    let mut joined = String::new();
    for (index, item) in items.iter(meter).enumerate() {
        let item = item?;
        let parts =
            [if index == 0 { "" } else { separator }, item.as_str().ok_or(Fault::NoOverload)?];
        meter.hold_bytes(4 + parts[0].len() + parts[1].len())?;
        joined.extend(parts);
    }
    Ok(Val::text(joined))
}

pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match "\x07\x08\x0C\n\r\t\x0B\\\"".find(character) {
            Some(position) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[position])]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
