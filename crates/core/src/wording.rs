//! Small pieces of the messages that people read.

/// The candidate that `word` was most likely meant to be, if one is close.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Case and separators are the commonest slips (`min_size` for `minSize`), so they cost nothing.
    let fold = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let word = fold(word);
    let length = word.chars().count();
    // The distance takes quadratic time, and nobody types a word this long.
    if length > 200 {
        return None;
    }
    let allowed = (length / 3).clamp(1, 3);
    candidates
        .into_iter()
        .map(|candidate| (fold(candidate), candidate))
        .filter(|(folded, _)| folded.chars().count().abs_diff(length) <= allowed)
        .map(|(folded, candidate)| (strsim::osa_distance(&word, &folded), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < length)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean `minSize`?", if a candidate is close.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    closest(word, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

/// Shortens serde's "unknown field `a`, expected one of `b`, `c`" to the likely one.
pub fn with_spelling_hint(message: &str) -> String {
    let message = message.replacen("unknown field", "unknown key", 1).replacen(
        "unknown variant",
        "unknown value",
        1,
    );
    let mut names = message.split('`').skip(1).step_by(2);
    let hint = names.next().and_then(|unknown| did_you_mean(unknown, names));
    match (message.split_once(", expected"), hint) {
        (Some((fault, _)), Some(hint)) if fault.starts_with("unknown ") => {
            format!("{fault}; {hint}")
        }
        _ => message,
    }
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more", if there are more than `shown` items.
pub fn first_few(items: &[String], shown: usize) -> String {
    match items.split_at_checked(shown) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// At most `chars` characters of the text, and an ellipsis if it has more.
pub fn cut(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Users' text with its control characters spelled out, so that it cannot drive the terminal.
pub fn inert(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => out.push(c),
            _ if c.is_control() => out.extend(c.escape_default()),
            _ => out.push(c),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_only_at_near_misses() {
        let names = ["minSize", "outputs", "x"];
        assert_eq!(closest("min_size", names), Some("minSize"));
        assert_eq!(closest("ouptuts", names), Some("outputs"));
        assert_eq!(closest("replicas", names), None);
        assert_eq!(closest("y", names), None);
        assert_eq!(closest(&"a".repeat(201), [&*"a".repeat(202)]), None);
    }
}
