//! Durations, dates and instants. All counts are nanoseconds.

use jiff::civil::{Date, date};

const SECOND: i64 = 1_000_000_000;

/// Each unit's length and names. The last name also stands for any word that starts with it.
const UNITS: [(i64, &[&str]); 8] = [
    (1, &["ns", "nano"]),
    (1_000, &["us", "µs", "micro"]),
    (1_000_000, &["ms", "milli"]),
    (SECOND, &["s", "sec"]),
    (60 * SECOND, &["m", "min"]),
    (3_600 * SECOND, &["h", "hr", "hour"]),
    (86_400 * SECOND, &["d", "day"]),
    (604_800 * SECOND, &["w", "wk", "week"]),
];

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

/// The digits that `text` starts with, and the rest.
pub fn split_digits(text: &str) -> (&str, &str) {
    split_while(text, |c| c.is_ascii_digit())
}

/// Go's own form: `1h30m`, `-1.5s`.
pub fn parse_go_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (whole, after) = split_digits(rest);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), split_digits);
        let (unit, after) = split_while(after, |c| c != '.' && !c.is_ascii_digit());
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let unit = if matches!(unit, "µs" | "μs") { "us" } else { unit };
        let (length, _) = UNITS[..6].iter().find(|(_, names)| names[0] == unit)?;
        let number = |digits: &str| format!("0{digits}").parse::<u64>().ok();
        let fraction = &fraction[..fraction.len().min(18)];
        let share = *length as f64 / 10_f64.powi(fraction.len() as i32);
        total += i128::from(number(whole)?) * i128::from(*length);
        total += (number(fraction)? as f64 * share) as i128;
        if after.is_empty() || total > 1 << 63 {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
        rest = after;
    }
}

/// The `duration` format: Go's form, or any text with a number and a unit in it, like `2 days`.
pub fn parse_duration(text: &str) -> Option<i64> {
    if let Some(duration) = parse_go_duration(text) {
        return Some(duration);
    }
    let (mut rest, mut total) = (text, None::<i64>);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (digits, after) = split_digits(&rest[start..]);
        let after = after.trim_start_matches(|c: char| c.is_ascii_whitespace());
        let (word, after) = split_while(after, |c| c.is_ascii_alphabetic() || c == 'µ');
        rest = after;
        if word.is_empty() {
            continue;
        }
        let (count, word) = (digits.parse::<i64>().ok()?, word.to_lowercase());
        for (length, names) in UNITS {
            if names.contains(&word.as_str()) || names.last().is_some_and(|n| word.starts_with(n)) {
                total = Some(total.unwrap_or(0).wrapping_add(count.wrapping_mul(length)));
            }
        }
    }
    total
}

/// Numbers of the given widths, with `separator` between them and nothing else.
fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        let part = parts.next().filter(|part| part.len() == width)?;
        *number = split_digits(part).1.is_empty().then(|| part.parse().ok())??;
    }
    parts.next().is_none().then_some(numbers)
}

/// `2006-01-02`, counted from 1970.
pub fn parse_date(text: &str) -> Option<i128> {
    let [year, month, day] = fields(text, '-', [4, 2, 2])?;
    let found = Date::new(year, month as i8, day as i8).ok()?;
    Some(found.duration_since(date(1970, 1, 1)).as_nanos())
}

fn clock_seconds(text: &str) -> Option<i64> {
    let [hour, minute, second] = fields(text, ':', [2; 3])?.map(i64::from);
    (hour < 24 && minute < 60 && second < 60).then_some(hour * 3_600 + minute * 60 + second)
}

/// An instant as Go reads RFC 3339, counted from 1970.
pub fn parse_rfc3339(text: &str) -> Option<i128> {
    let (day, time) = text.split_once('T')?;
    let (clock, rest) = split_while(time, |c| c.is_ascii_digit() || c == ':');
    // Go takes an hour of one digit.
    let seconds = clock_seconds(clock).or_else(|| clock_seconds(&format!("0{clock}")))?;
    let (fraction, zone) = rest.strip_prefix(['.', ',']).map_or(("0", rest), split_digits);
    let offset = match zone.split_at_checked(1)? {
        _ if fraction.is_empty() => return None,
        ("Z", "") => 0,
        (sign @ ("+" | "-"), offset) => {
            let [hours, minutes] = fields(offset, ':', [2; 2])?.map(i64::from);
            let size = (hours <= 24 && minutes <= 60).then_some(hours * 3_600 + minutes * 60)?;
            if sign == "-" { -size } else { size }
        }
        _ => return None,
    };
    let nanoseconds: i64 = format!("{fraction:0<9.9}").parse().ok()?;
    Some(parse_date(day)? + i128::from((seconds - offset) * SECOND + nanoseconds))
}

/// The `date-time` format, which checks less than Go's parser does.
pub fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let (Some(day), Some(time)) = (parts.next(), parts.next()) else { return false };
    let Some((clock, rest)) = time.split_at_checked(8) else { return false };
    let fraction = rest.strip_suffix(['Z', 'z']).or_else(|| {
        let (fraction, zone) = rest.split_at_checked(rest.len().checked_sub(6)?)?;
        fields(zone.strip_prefix(['+', '-'])?, ':', [2; 2]).map(|_| fraction)
    });
    // Any character may stand for the decimal point.
    let is_fraction = |fraction: &str| {
        let digits = fraction.strip_prefix(|c| c != '\n').unwrap_or_default();
        fraction.is_empty() || (!digits.is_empty() && split_digits(digits).1.is_empty())
    };
    parse_date(day).is_some() && clock_seconds(clock).is_some() && fraction.is_some_and(is_fraction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_their_lengths() {
        assert_eq!(parse_go_duration("-1h1.5s"), Some(-3_601_500_000_000));
        assert_eq!(parse_go_duration("-9223372036854775808ns"), Some(i64::MIN));
        for text in ["", "1", "1d", ".s", "9223372036854775808ns", "1s "] {
            assert_eq!(parse_go_duration(text), None, "{text}");
        }
        assert_eq!(parse_duration("1d and 2 Minutes"), Some(86_520 * SECOND));
        assert_eq!(parse_duration("3 years"), None);
    }

    #[test]
    fn instants_count_from_1970() {
        assert_eq!(parse_rfc3339("1970-01-02T01:00:00.5+01:00"), Some(86_400_500_000_000));
        assert_eq!(parse_rfc3339("9999-12-31T23:59:59Z"), Some(253_402_300_799_000_000_000));
        for text in ["1970-02-30T00:00:00Z", "1970-01-01T00:00:00", "1970-01-01T00:00:00.Z"] {
            assert_eq!(parse_rfc3339(text), None, "{text}");
        }
    }
}
