//! Bytes to text and back: UTF-8 with or without a BOM, and the UTF-16 that PowerShell writes.

use super::SyntaxError;

/// How a file's text was stored, so that an edit can store it the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// UTF-8 without a BOM, as everything generated is.
    pub fn is_plain(self) -> bool {
        self == Self::Utf8
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let with_bom = || [0xFEFF].into_iter().chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8Bom => format!("\u{FEFF}{text}").into(),
            Self::Utf16Le => with_bom().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => with_bom().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// The text of `bytes`, without its BOM.
pub fn decode(bytes: Vec<u8>) -> Result<(String, Encoding), SyntaxError> {
    match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err(not_text("", "is UTF-32")),
        [0xFF, 0xFE, rest @ ..] => Ok((utf16(rest, u16::from_le_bytes)?, Encoding::Utf16Le)),
        [0xFE, 0xFF, rest @ ..] => Ok((utf16(rest, u16::from_be_bytes)?, Encoding::Utf16Be)),
        [0xEF, 0xBB, 0xBF, rest @ ..] => Ok((utf8(rest.to_vec())?, Encoding::Utf8Bom)),
        [0, ..] | [_, 0, ..] => Err(not_text("", "is binary, or UTF-16 without a byte order mark")),
        _ => Ok((utf8(bytes)?, Encoding::Utf8)),
    }
}

fn utf8(bytes: Vec<u8>) -> Result<String, SyntaxError> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        not_text(&String::from_utf8_lossy(valid), "is not valid UTF-8")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, SyntaxError> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(decoded.map_err(|_| not_text(&text, "is not valid UTF-16"))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(not_text(&text, "is not valid UTF-16")) }
}

fn not_text(valid: &str, problem: &str) -> SyntaxError {
    SyntaxError::at(valid, valid.len(), format!("the file {problem}; save it as UTF-8"))
}
