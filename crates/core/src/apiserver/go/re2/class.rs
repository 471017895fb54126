//! Characters and classes of them. Each function consumes what it reads from `rest`.

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

pub const NOTHING: &str = r"[^\x00-\x{10FFFF}]";

fn take(rest: &mut &str) -> Option<char> {
    let next = rest.chars().next()?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

pub fn single(code: u32) -> String {
    match char::from_u32(code) {
        Some(c) if c.is_ascii_alphanumeric() => c.into(),
        Some(_) => format!(r"\x{{{code:X}}}"),
        None => NOTHING.into(),
    }
}

/// Go lets a range end among the surrogates, which no text holds.
pub fn range(low: u32, high: u32) -> String {
    let or = |code, nearest| char::from_u32(code).map_or(nearest, u32::from);
    let (low, high) = (or(low, 0xE000), or(high, 0xD7FF));
    if low > high { NOTHING.into() } else { format!("{}-{}", single(low), single(high)) }
}

/// What follows a `[`, up to its `]`. The last `plain_end` bytes hold no `:]`.
pub fn bracketed(rest: &mut &str, plain_end: usize) -> Result<String, String> {
    let mut class = String::from("[");
    if rest.starts_with('^') {
        class.extend(take(rest));
    }
    loop {
        let named = if rest.len() > plain_end { posix_class(rest)? } else { None };
        match named {
            Some(named) => class += &named,
            None => class += &escaped_class(rest)?.map_or_else(|| member(rest), Ok)?,
        }
        if let Some(after) = rest.strip_prefix(']') {
            *rest = after;
            return Ok(class + "]");
        }
    }
}

fn member(rest: &mut &str) -> Result<String, String> {
    let written = *rest;
    let low = character(rest)?;
    let Some(after) = rest.strip_prefix('-').filter(|after| !after.starts_with(']')) else {
        return Ok(single(low));
    };
    *rest = after;
    let high = character(rest)?;
    if high < low {
        return Err(format!(
            "the range `{}` runs backward",
            &written[..written.len() - rest.len()]
        ));
    }
    Ok(range(low, high))
}

fn posix_class(rest: &mut &str) -> Result<Option<String>, String> {
    let Some((name, after)) = rest.strip_prefix("[:").and_then(|text| text.split_once(":]")) else {
        return Ok(None);
    };
    if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
        return Err(format!("there is no class `[:{name}:]`"));
    }
    *rest = after;
    Ok(Some(format!("[[:{name}:]]")))
}

/// `\d`, `\pL` and their like.
pub fn escaped_class(rest: &mut &str) -> Result<Option<String>, String> {
    let Some(mut after) = rest.strip_prefix('\\') else { return Ok(None) };
    let Some(letter) = take(&mut after) else { return Ok(None) };
    let mut negated = letter.is_ascii_uppercase();
    let members = match letter.to_ascii_lowercase() {
        'd' => "0-9".into(),
        's' => r"\t\n\f\r\x20".into(),
        'w' => "0-9A-Za-z_".into(),
        'p' => {
            let name = match after.strip_prefix('{') {
                Some(braced) => {
                    let name;
                    (name, after) = braced.split_once('}').ok_or(r"a `\p{` is never closed")?;
                    name.to_owned()
                }
                None => take(&mut after).into_iter().collect(),
            };
            negated ^= name.starts_with('^');
            unicode_class(name.strip_prefix('^').unwrap_or(&name))
                .ok_or_else(|| format!("`{name}` is not a Unicode category or script"))?
        }
        _ => return Ok(None),
    };
    *rest = after;
    Ok(Some(format!("[{}{members}]", if negated { "^" } else { "" })))
}

fn unicode_class(name: &str) -> Option<String> {
    if name == "Cs" {
        return Some(NOTHING.into());
    }
    // The regex crate also knows prefixes such as `Is`, which Go does not.
    if name.starts_with("Is") || !name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') {
        return None;
    }
    let mut forms = ["gc", "sc"].into_iter().map(|property| format!(r"\p{{{property}={name}}}"));
    forms.find(|form| regex_syntax::parse(form).is_ok())
}

/// One character, perhaps escaped.
pub fn character(rest: &mut &str) -> Result<u32, String> {
    match take(rest).ok_or("a `[` is never closed")? {
        '\\' => {}
        plain => return Ok(plain.into()),
    }
    let octal_digits = rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
    if octal_digits > 1 || rest.starts_with('0') {
        let digits;
        (digits, *rest) = rest.split_at(octal_digits);
        return Ok(digits.bytes().fold(0, |code, digit| code * 8 + u32::from(digit - b'0')));
    }
    Ok(match take(rest).ok_or(r"the pattern ends in `\`")? {
        'a' => 0x07,
        't' => 0x09,
        'n' => 0x0A,
        'v' => 0x0B,
        'f' => 0x0C,
        'r' => 0x0D,
        'x' => hex(rest).ok_or(r"`\x` needs two hex digits, or a code point in braces")?,
        'u' => return Err(r"Go has no `\u`; write `\x{...}`".into()),
        digit @ '1'..='9' => return Err(format!(r"`\{digit}` refers back, which Go cannot do")),
        sign if sign.is_ascii() && !sign.is_alphanumeric() => sign.into(),
        other => return Err(format!(r"`\{other}` is not an escape that Go knows here")),
    })
}

fn hex(rest: &mut &str) -> Option<u32> {
    let digits;
    (digits, *rest) = match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => rest.split_at_checked(2)?,
    };
    u32::from_str_radix(digits, 16).ok().filter(|code| *code <= 0x10_FFFF && !digits.contains('+'))
}
