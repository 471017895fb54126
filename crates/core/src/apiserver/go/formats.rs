//! The string formats that the API server checks.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;

use super::url::Url;
use super::{names, time};
use crate::kube_version::KubeVersion;

/// A value of the `format` keyword.
#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub example: &'static str,
    test: fn(&str) -> bool,
}

const fn format(name: &'static str, example: &'static str, test: fn(&str) -> bool) -> Format {
    Format { name, example, test }
}

macro_rules! is_match {
    ($pattern:expr, $text:expr) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&$pattern).expect("a built-in pattern is valid"));
        REGEX.is_match($text)
    }};
}

pub static FORMATS: [Format; 26] = [
    format("date-time", "2024-05-01T12:00:00Z", time::is_date_time),
    format("date", "2024-05-01", |text| time::parse_date(text).is_some()),
    format("duration", "1h30m", |text| time::parse_duration(text).is_some()),
    format("byte", "aGVsbG8=", is_base64),
    format("uri", "https://example.com/a", |text| Url::parse_request(text).is_some()),
    format("email", "name@example.com", is_email),
    format("hostname", "www.example.com", is_hostname),
    format("ipv4", "192.0.2.1", |text| text.contains('.') && padded_address(text).is_some()),
    format("ipv6", "2001:db8::1", |text| text.parse::<Ipv6Addr>().is_ok()),
    format("cidr", "192.0.2.0/24", is_cidr),
    format("mac", "00:00:5e:00:53:01", is_mac),
    format("uuid", "123e4567-e89b-12d3-a456-426614174000", |text| uuid_marks(text).is_some()),
    format("uuid3", "123e4567-e89b-32d3-a456-426614174000", |text| is_uuid(text, b'3')),
    format("uuid4", "123e4567-e89b-42d3-a456-426614174000", |text| is_uuid(text, b'4')),
    format("uuid5", "123e4567-e89b-52d3-a456-426614174000", |text| is_uuid(text, b'5')),
    format("bsonobjectid", "0123456789abcdef01234567", |text| is_hex(text, 24)),
    format("isbn", "978-0-00-000000-2", |text| is_isbn10(text) || is_isbn13(text)),
    format("isbn10", "1-11-111111-1", is_isbn10),
    format("isbn13", "978-0-00-000000-2", is_isbn13),
    format("creditcard", "4111 1111 1111 1111", is_credit_card),
    format("ssn", "000-12-3456", |text| is_match!("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$", text)),
    format("hexcolor", "#ff8800", is_hex_colour),
    format("rgbcolor", "rgb(255, 136, 0)", is_rgb_colour),
    format("password", "any text", |_| true),
    format("k8s-short-name", "my-name", |text| names::dns_label(text).is_ok()),
    format("k8s-long-name", "my-name.example", |text| names::dns_subdomain(text).is_ok()),
];

impl Format {
    /// The format that this release checks objects against. Dashes in the name do not count.
    pub fn named(name: &str, version: KubeVersion) -> Option<Self> {
        // A server keeps to the previous release's formats, so that it can be rolled back.
        Self::in_any_release(name)
            .filter(|format| !format.name.starts_with("k8s-") || version.at_least(35))
    }

    pub fn in_any_release(name: &str) -> Option<Self> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| *byte != b'-')
        }
        FORMATS.iter().find(|format| letters(format.name).eq(letters(name))).copied()
    }

    pub fn accepts(self, text: &str) -> bool {
        (self.test)(text)
    }
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}

fn is_email(text: &str) -> bool {
    let literal = text.rsplit_once("@[").and_then(|(_, rest)| rest.split_once(']'));
    is_match!(email_pattern(), text)
        && literal.is_none_or(|(address, _)| address.parse::<IpAddr>().is_ok())
}

/// One RFC 5322 address, perhaps with a display name, comments or a group around it.
fn email_pattern() -> String {
    let letter = r#"[^\x00-\x20\x7f()<>\[\]:;@\\,."]"#;
    let atoms = format!(r"{letter}+(?:\.{letter}+)*");
    let quoted = r#"(?:[^"\\\x00-\x08\x0a-\x1f\x7f]|\\[^\x00-\x08\x0a-\x1f\x7f])"#;
    let address = format!(r#"[ \t]*(?:{atoms}|"{quoted}+")@[ \t]*(?:{atoms}|\[[0-9a-fA-F.:]+\])"#);
    let gap = r"(?:[ \t]|\((?:[^()\\]|\\.|\([^()]*\))*\))*";
    let name = format!(r#"[ \t]*(?:(?:{letter}|\.|"{quoted}*"){gap})+"#);
    let mailbox = format!(r"(?:{address}|(?:{name}|[ \t]*)<{address}>)");
    format!("^(?:{mailbox}|{name}:{mailbox}{gap};){gap}$")
}

fn is_hostname(text: &str) -> bool {
    const C: &str = r"[0-9\p{S}\p{L}]";
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && is_match!(format!(r"^(?:{C}-?{C}*|(?:{C}(?:[{C}-]*{C})?\.)+\pL\pL+)$"), text)
}

/// An IP address whose numbers may have leading zeros.
fn padded_address(text: &str) -> Option<IpAddr> {
    let parts = text.split_inclusive(['.', ':']).map(|part| {
        let digits = part.trim_end_matches(['.', ':']);
        let zeros = digits.len() - digits.trim_start_matches('0').len();
        &part[zeros.min(digits.len().saturating_sub(1))..]
    });
    parts.collect::<String>().parse().ok()
}

fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/') else { return false };
    let Some(address) = padded_address(address) else { return false };
    let bits = if address.is_ipv4() { 32 } else { 128 };
    !length.starts_with('+') && length.parse::<u8>().is_ok_and(|length| length <= bits)
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|group| is_hex(group, width))
            && matches!(text.split(separator).count() * width / 2, 6 | 8 | 20)
    })
}

/// The digits that give a UUID's version and variant. Its dashes are optional.
fn uuid_marks(text: &str) -> Option<(u8, u8)> {
    let (mut rest, mut first_digits) = (text, Vec::new());
    for width in [8, 4, 4, 4, 12] {
        if !first_digits.is_empty() {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
        let (group, after) = rest.split_at_checked(width)?;
        first_digits.push(is_hex(group, width).then(|| group.as_bytes()[0])?);
        rest = after;
    }
    rest.is_empty().then(|| (first_digits[2], first_digits[3]))
}

fn is_uuid(text: &str, wanted: u8) -> bool {
    uuid_marks(text).is_some_and(|(version, variant)| {
        version == wanted && (wanted == b'3' || b"89abAB".contains(&variant))
    })
}

fn isbn_digits(text: &str, length: usize) -> Option<Vec<u32>> {
    let signs = text.chars().filter(|c| *c != '-' && !c.is_ascii_whitespace()).enumerate();
    let value =
        |(place, c)| if (place, c, length) == (9, 'X', 10) { Some(10) } else { c.to_digit(10) };
    signs.map(value).collect::<Option<Vec<_>>>().filter(|digits| digits.len() == length)
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, 10).is_some_and(|digits| weighted_sum(&digits, 1..).is_multiple_of(11))
}

fn is_isbn13(text: &str) -> bool {
    let weights = [1, 3].into_iter().cycle();
    isbn_digits(text, 13).is_some_and(|digits| weighted_sum(&digits, weights).is_multiple_of(10))
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

fn is_credit_card(text: &str) -> bool {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let issuers: &[&str] = match digits.len() {
        13 => &["4"],
        14 => &["300", "301", "302", "303", "304", "305", "36", "38"],
        15 => &["34", "37", "1800", "2131"],
        16 => &["4", "35", "51", "52", "53", "54", "55", "6011", "65"],
        _ => &[],
    };
    let luhn = (digits.bytes().rev().zip([1, 2].into_iter().cycle()))
        .map(|(digit, weight)| u32::from(digit - b'0') * weight)
        .map(|product| product / 10 + product % 10);
    issuers.iter().any(|issuer| digits.starts_with(issuer)) && luhn.sum::<u32>().is_multiple_of(10)
}

fn is_hex_colour(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    is_hex(digits, 3) || is_hex(digits, 6)
}

fn is_rgb_colour(text: &str) -> bool {
    let is_channel = |part: &str| {
        let part = part.trim_ascii();
        part.parse::<u8>().is_ok_and(|level| level.to_string() == part)
    };
    let inside = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    inside.is_some_and(|inside| inside.split(',').count() == 3 && inside.split(',').all(is_channel))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_takes_its_example_and_not_a_spoiled_one() {
        for format in FORMATS {
            assert!(format.accepts(format.example), "{}", format.name);
            let spoiled = format!("1 {}", format.example.replace(['h', 'm'], "%"));
            assert_eq!(format.accepts(&spoiled), format.name == "password", "{}", format.name);
        }
    }
}
