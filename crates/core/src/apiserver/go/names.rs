//! Kubernetes' rules for names. An error completes the sentence "`x` ...".

pub type Check = fn(&str) -> Result<(), String>;

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

fn is_shaped(text: &str, at_ends: fn(u8) -> bool, also_inside: &[u8]) -> bool {
    let bytes = text.as_bytes();
    [bytes.first(), bytes.last()].into_iter().all(|end| end.is_some_and(|byte| at_ends(*byte)))
        && bytes.iter().all(|byte| at_ends(*byte) || also_inside.contains(byte))
}

fn is_label(text: &str) -> bool {
    is_shaped(text, is_lower_alphanumeric, b"-")
}

fn verdict(text: &str, limit: usize, well_formed: bool, shape: &str) -> Result<(), String> {
    if !well_formed {
        Err(format!("must {shape}"))
    } else if text.len() > limit {
        Err(format!("is longer than {limit} characters"))
    } else {
        Ok(())
    }
}

pub fn dns_label(text: &str) -> Result<(), String> {
    let shape = "hold only a-z, 0-9 and `-`, and start and end with a letter or digit";
    verdict(text, 63, is_label(text), shape)
}

pub fn dns1035_label(text: &str) -> Result<(), String> {
    let shape = "hold only a-z, 0-9 and `-`, start with a letter, and end with a letter or digit";
    verdict(text, 63, is_label(text) && text.starts_with(|c: char| c.is_ascii_lowercase()), shape)
}

pub fn dns_subdomain(text: &str) -> Result<(), String> {
    let shape = "hold only a-z, 0-9, `-` and `.`, with a letter or digit at both ends of each part";
    verdict(text, 253, text.split('.').all(is_label), shape)
}

pub fn kind(text: &str) -> Result<(), String> {
    let shape = "hold only letters, digits and `-`, start with a letter, and not end with `-`";
    let well_formed = is_shaped(text, |byte| byte.is_ascii_alphanumeric(), b"-")
        && text.starts_with(|c: char| c.is_ascii_alphabetic());
    verdict(text, 63, well_formed, shape)
}

pub fn label_value(text: &str) -> Result<(), String> {
    if text.is_empty() { Ok(()) } else { name_part(text) }
}

fn name_part(text: &str) -> Result<(), String> {
    let shape = "hold only letters, digits, `-`, `_` and `.`, with a letter or digit at both ends";
    verdict(text, 63, is_shaped(text, |byte| byte.is_ascii_alphanumeric(), b"-_."), shape)
}

/// A label's key: `name`, or `example.com/name`.
pub fn qualified_name(text: &str) -> Result<(), String> {
    let Some((prefix, name)) = text.split_once('/') else { return name_part(text) };
    dns_subdomain(prefix).map_err(|fault| format!("has a part before `/` that {fault}"))?;
    name_part(name).map_err(|fault| format!("has a part after `/` that {fault}"))
}

/// The least that any object's name has to be.
pub fn path_segment(text: &str) -> Result<(), String> {
    let well_formed = !matches!(text, "." | "..") && !text.contains(['/', '%']);
    verdict(text, usize::MAX, well_formed, "not be `.` or `..`, or hold `/` or `%`")
}
