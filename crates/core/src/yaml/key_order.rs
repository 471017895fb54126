//! go-yaml's order of mapping keys, which is not alphabetical.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// Longer runs are merged, since inserting takes quadratic time.
const LONGEST_RUN: usize = 512;

/// Sorts `entries` by key.
///
/// The relation has cycles (`1` < `01` < `0a` < `1`), on which the standard sorts may panic.
/// Sorting by bytes first makes the result the same on every run.
pub fn sort<T: Copy>(entries: &mut [(&str, T)]) {
    entries.sort_by_key(|(key, _)| *key);
    merge_sort(entries);
}

fn merge_sort<T: Copy>(entries: &mut [(&str, T)]) {
    if entries.len() <= LONGEST_RUN {
        return insertion_sort(entries);
    }
    let mut halves = entries.to_vec();
    let (first, second) = halves.split_at_mut(entries.len() / 2);
    merge_sort(first);
    merge_sort(second);
    let (mut i, mut j) = (0, 0);
    for entry in entries {
        if i == first.len() || (j < second.len() && precedes(second[j].0, first[i].0)) {
            (*entry, j) = (second[j], j + 1);
        } else {
            (*entry, i) = (first[i], i + 1);
        }
    }
}

fn insertion_sort<T>(entries: &mut [(&str, T)]) {
    for sorted in 1..entries.len() {
        let mut at = sorted;
        while at > 0 && precedes(entries[at].0, entries[at - 1].0) {
            entries.swap(at, at - 1);
            at -= 1;
        }
    }
}

fn precedes(a: &str, b: &str) -> bool {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len() < b.len();
    };
    match (is_letter(x), is_letter(y)) {
        (true, true) => x < y,
        (true, false) => false,
        (false, true) => true,
        (false, false) => {
            let mut shared_digits = a[..at].chars().rev().take_while(|c| is_digit(*c));
            let inside_number = (x == '0' || y == '0') && shared_digits.any(|c| c != '0');
            let run = |key: &str| digit_run(&key[at..], i64::from(inside_number));
            (run(a), x) < (run(b), y)
        }
    }
}

/// The value and length of the digits that `text` starts with.
fn digit_run(text: &str, start: i64) -> (i64, usize) {
    text.chars().take_while(|c| is_digit(*c)).fold((start, 0), |(value, length), digit| {
        (value.wrapping_mul(10).wrapping_add(digit as i64 - '0' as i64), length + 1)
    })
}

// Go tests Unicode categories L and Nd, which are narrower than Rust's predicates.
fn is_letter(c: char) -> bool {
    static LETTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{L}"));
    if c.is_ascii() { c.is_ascii_alphabetic() } else { LETTER.is_match(c.encode_utf8(&mut [0; 4])) }
}

fn is_digit(c: char) -> bool {
    static DIGIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Nd}"));
    if c.is_ascii() { c.is_ascii_digit() } else { DIGIT.is_match(c.encode_utf8(&mut [0; 4])) }
}
