//! Seeded JSON values that are awkward to write as YAML.

use fastrand::Rng;
use serde_json::Value;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    " ", " ", " ", "  ", "\n", "\n\n", "\t", "\r",
    ": ", ":", " #", "#", "-", "- ", "?", "---", "...", "'", "\"", "\\", "[", "}", ",", "*", "&", "|", "%",
    "on", "No", "y", "null", "~", "0", "1", "07", "0x", "0b", "_", ".",
    "e3", "+", "1:30", "2024-1-02", "T03:04:05Z", " 1:2:3",
    ".inf", "é", "漢", "😀", "\u{A0}", "\u{FEFF}",
    "\u{1B}", "word", "a longer run of ordinary words", "A", "=",
];

fn text(random: &mut Rng) -> String {
    let most = if random.u8(..4) == 0 { 24 } else { 4 };
    let mut text: String =
        (0..random.usize(..most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    if random.u8(..20) == 0 {
        text.insert(text.floor_char_boundary(random.usize(..=text.len())), '\u{2028}');
    }
    text
}

/// An object of at most two keys a level: go-yaml's order of three or more can depend on chance.
pub fn object(random: &mut Rng, depth: usize) -> Value {
    (0..random.usize(1..3)).map(|_| (text(random), value(random, depth))).collect()
}

fn value(random: &mut Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 8 } else { 14 }) {
        0 => [Value::Null, true.into(), serde_json::json!({})][random.usize(..3)].clone(),
        1 => (random.i64(..) >> random.u8(..64)).into(),
        2 => ((f64::from(random.i16(..)) + 0.1234567) * 10f64.powi(random.i32(-12..6))).into(),
        3..8 => text(random).into(),
        8..10 => (0..random.usize(..3)).map(|_| value(random, depth - 1)).collect(),
        _ => object(random, depth - 1),
    }
}
