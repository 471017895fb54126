//! Whether a value may mean something else at its new path. Two schemas cannot show that it does
//! not, so the plan then asks.

use std::collections::BTreeSet;

use crdsmith_core::path::{FieldPath, Segment};
use heck::ToSnakeCase;

use super::field::Field;

/// A name that gains or loses one of these may have another unit or encoding.
const UNITS: &str = "seconds sec millis milliseconds ms micros nanos minutes hours days bytes kb \
    mb gb percent ratio base64 encoded encrypted hashed";
/// With a small `b`, each of these counts bits.
const BYTES: [&str; 4] = ["KB", "MB", "GB", "TB"];
/// The units that a description may name.
const DESCRIBED_UNITS: &str = "nanoseconds microseconds milliseconds seconds minutes hours days \
    bytes kilobytes megabytes gigabytes kib mib gib";
/// A path that gains or loses one of these may say the opposite.
const OPPOSITES: &str = "enable disable allow deny block include exclude whitelist blacklist min \
    max minimum maximum no not skip ignore insecure ingress egress read write source destination \
    target request limit soft hard start end anti non pre post omit except without suppress prevent \
    forbid";

/// Why the values of `old` may not mean the same in `new`. With `is_converted`, the step takes
/// care of the unit and of the last name.
pub fn doubt(old: &Field<'_>, new: &Field<'_>, is_converted: bool) -> Option<String> {
    let (from, to) = (words(&old.path), words(&new.path));
    let is_telling =
        |word: &&String| is_one_of(word, OPPOSITES) || (!is_converted && is_one_of(word, UNITS));
    if let Some(word) = differing(&from, &to).chain(differing(&to, &from)).find(is_telling) {
        return Some(format!("Only one of the paths has the word `{word}`."));
    }
    let (old_parent, new_parent) = (old.path.parent()?, new.path.parent()?);
    let has_own_word = |parent, other| differing(&words(parent), other).next().is_some();
    if has_own_word(&old_parent, &to) && has_own_word(&new_parent, &from) {
        return Some("Their parents have different names.".into());
    }
    if is_converted {
        return None;
    }
    if has_bits_for_bytes(old.key(), new.key()) || has_bits_for_bytes(new.key(), old.key()) {
        return Some("One name may count bytes, and the other bits.".into());
    }
    let (old_units, new_units) = (old.described_units(), new.described_units());
    if !old_units.is_empty() && !new_units.is_empty() && old_units != new_units {
        return Some("Their descriptions name different units.".into());
    }
    let (old_name, new_name) = (words_of(old.key()), words_of(new.key()));
    let is_plain_value = |field: &Field<'_>| {
        let node = field.node.item_schema().unwrap_or(field.node);
        node.properties.is_empty() && node.enum_values.len() < 2
    };
    let loses_a_word = differing(&old_name, &to).next().is_some();
    let gains_a_word = differing(&new_name, &from).next().is_some();
    // `passwordFile` is a file and no password, even if nobody has updated its description.
    let is_extended = !loses_a_word && differing(new_name.last_chunk::<1>()?, &from).count() > 0;
    let is_shortened = !gains_a_word && differing(old_name.last_chunk::<1>()?, &to).count() > 0;
    let is_unexplained = !old.says_the_same(new) && (loses_a_word || gains_a_word);
    // `client` and `server` may well share a type, and with it a description.
    let may_differ = (loses_a_word && gains_a_word)
        || (is_plain_value(old) && (is_extended || is_shortened || is_unexplained));
    may_differ.then(|| format!("`{}` and `{}` may mean different things.", old.key(), new.key()))
}

fn has_bits_for_bytes(name: &str, other: &str) -> bool {
    BYTES.into_iter().any(|unit| other.contains(unit) && name.contains(&unit.replace('B', "b")))
}

fn words(path: &FieldPath) -> Vec<String> {
    path.segments().iter().filter_map(Segment::as_key).flat_map(words_of).collect()
}

pub fn words_of(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').map(str::to_owned).collect()
}

/// The words of `own` that `other` has in no form.
fn differing<'a>(own: &'a [String], other: &'a [String]) -> impl Iterator<Item = &'a String> {
    own.iter().filter(|word| !other.iter().any(|other| is_same_word(word, other)))
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|one| is_same_word(word, one))
}

/// `enable` and `enabled` are one word, and so are `host` and `hosts`.
pub fn is_same_word(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    long.strip_prefix(short).is_some_and(|ending| ["", "s", "es", "d", "ed"].contains(&ending))
}

impl Field<'_> {
    fn described_units(&self) -> Vec<&'static str> {
        let text = self.node.description.as_deref().unwrap_or_default().to_lowercase();
        let is_named = |unit: &&str| text.split(|c: char| !c.is_alphabetic()).any(|it| it == *unit);
        DESCRIBED_UNITS.split_whitespace().filter(is_named).collect()
    }

    /// Whether the two have the same enum values, or descriptions with mostly the same words.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let text = |field: &Self| -> BTreeSet<_> {
            let text = field.node.description.as_deref().unwrap_or_default();
            let all = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
            all.filter(|word| !word.eq_ignore_ascii_case(field.key()))
                .map(str::to_lowercase)
                .collect()
        };
        let (own, others) = (text(self), text(other));
        let values = &self.node.enum_values;
        (values.len() > 1 && *values == other.node.enum_values)
            || (!own.is_empty()
                && 10 * own.intersection(&others).count() >= 3 * (own.len() + others.len()))
    }
}
