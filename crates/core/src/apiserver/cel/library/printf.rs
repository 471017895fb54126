//! `'%s has %d'.format([name, count])`.

use super::conversions::to_text;
use super::strings::quote;
use super::{Function, define, since};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::tree::{Element, Expr, Kind};
use crate::apiserver::cel::types::{Generic, Type};
use crate::apiserver::cel::value::Val::{
    self, Bool, Bytes, Double, Duration, Int, List, Map, Null, Str, Timestamp, Uint,
};
use crate::apiserver::cel::value::{self, Fault, Outcome, error, unknown};

pub static FUNCTIONS: &[Function] =
    &[define!("(string) format(list<dyn>) string", Price::Format, |meter| {
        [Str(template), List(args)] => format(template, args, meter)?
    })
    .since(since::MORE_STRINGS)];

enum Piece<'a> {
    Text(&'a str),
    Clause { verb: char, precision: Option<usize> },
}

fn pieces(template: &str) -> Result<Vec<Piece<'_>>, String> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((text, clause)) = rest.split_once('%') {
        let after = clause
            .strip_prefix('.')
            .map_or(clause, |digits| digits.trim_start_matches(|c: char| c.is_ascii_digit()));
        let digits = clause.get(1..clause.len() - after.len());
        let precision = digits.map(str::parse).transpose().map_err(|_| "`%.` needs a precision")?;
        let piece = match after.chars().next() {
            Some('%') if precision.is_none() => Piece::Text("%"),
            Some(verb) if "sdfebxXo".contains(verb) => Piece::Clause { verb, precision },
            _ => {
                return Err(format!(
                    "`%{clause:.1}` is none of %s, %d, %f, %e, %b, %o, %x, %X and %%"
                ));
            }
        };
        pieces.extend([Piece::Text(text), piece]);
        rest = &after[1..];
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

/// Checks a constant template against the types of a literal list of arguments.
pub fn check_format_call(template: &str, args: &[Element]) -> Result<(), String> {
    let verbs: Vec<_> = (pieces(template)?.into_iter())
        .filter_map(|piece| if let Piece::Clause { verb, .. } = piece { Some(verb) } else { None })
        .collect();
    if verbs.len() != args.len() {
        return Err(format!(
            "the format string takes {} arguments and gets {}",
            verbs.len(),
            args.len()
        ));
    }
    let misfit = verbs.into_iter().zip(args).find(|(verb, arg)| !takes(*verb, &arg.value));
    misfit.map_or(Ok(()), |(verb, arg)| {
        Err(format!("`%{verb}` cannot format a value of type {}", arg.value.ty))
    })
}

fn takes(verb: char, arg: &Expr) -> bool {
    match (verb, &arg.ty, &arg.kind) {
        ('s', _, Kind::List(items)) => items.iter().all(|item| takes(verb, &item.value)),
        ('s', _, Kind::Map(entries)) => {
            entries.iter().all(|(key, entry)| takes(verb, key) && takes(verb, &entry.value))
        }
        ('s', ty, _) => {
            !matches!(ty, Type::Object(_) | Type::Library(_) | Type::Generic(Generic::Optional, _))
        }
        (_, Type::Dyn, _)
        | ('d' | 'b' | 'o' | 'x' | 'X', Type::Int | Type::Uint, _)
        | ('f' | 'e', Type::Double | Type::String, _)
        | ('b', Type::Bool, _)
        | ('x' | 'X', Type::String | Type::Bytes, _) => true,
        _ => false,
    }
}

fn format<'a>(template: &str, args: &value::List, meter: &Meter) -> Outcome<'a> {
    let (mut text, mut args) = (String::new(), args.iter(meter));
    for piece in pieces(template).map_err(Fault::Error)? {
        let piece = match piece {
            Piece::Text(literal) => literal.to_owned(),
            Piece::Clause { verb, precision } => {
                let arg =
                    args.next().unwrap_or_else(|| error("the format string lacks an argument"))?;
                clause(verb, precision, &arg, meter)?
            }
        };
        meter.hold_bytes(piece.len())?;
        text += &piece;
    }
    Ok(Val::text(text))
}

fn clause(verb: char, precision: Option<usize>, arg: &Val, meter: &Meter) -> Result<String, Fault> {
    let whole = |sign: &str, number: u64| match verb {
        'b' => format!("{sign}{number:b}"),
        'o' => format!("{sign}{number:o}"),
        'd' => format!("{sign}{number}"),
        _ => format!("{sign}{number:x}"),
    };
    Ok(match (verb, arg) {
        ('s', _) => plain(arg, meter)?,
        ('X', _) => clause('x', precision, arg, meter)?.to_ascii_uppercase(),
        ('d' | 'b' | 'o' | 'x', Int(number)) => {
            whole(if *number < 0 { "-" } else { "" }, number.unsigned_abs())
        }
        ('d' | 'b' | 'o' | 'x', Uint(number)) => whole("", *number),
        ('b', Bool(flag)) => u8::from(*flag).to_string(),
        ('x', Str(text)) => hex(text.as_bytes(), meter)?,
        ('x', Bytes(bytes)) => hex(bytes, meter)?,
        ('f', Double(number)) if number.is_finite() && precision < Some(100) => {
            with_commas(&fixed(*number, precision.unwrap_or(6), meter))
        }
        ('f' | 'e', Double(_)) => return unknown(format!("it formats a double with `%{verb}`")),
        ('f' | 'e', Str(text)) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => {
            return unknown(format!("it formats `{}` with `%{verb}`", &**text));
        }
        _ => return error(format!("`%{verb}` cannot format a value of type {}", arg.type_name())),
    })
}

/// `number` with so many decimals. The meter notes whether that rounds it.
fn fixed(number: f64, decimals: usize, meter: &Meter) -> String {
    let text = format!("{number:.decimals$}");
    let is_exact = text.parse::<f64>() == Ok(number);
    meter.whole(text, is_exact)
}

fn hex(bytes: &[u8], meter: &Meter) -> Result<String, Fault> {
    meter.hold_bytes(2 * bytes.len())?;
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect())
}

/// The server formats for the locale en-US.
fn with_commas(number: &str) -> String {
    let mut text = number.to_owned();
    let first = usize::from(number.starts_with('-'));
    for position in (first + 1..=number.find('.').unwrap_or(number.len())).rev().step_by(3).skip(1)
    {
        text.insert(position, ',');
    }
    text
}

fn plain(value: &Val, meter: &Meter) -> Result<String, Fault> {
    Ok(match value {
        Null => "null".to_owned(),
        Val::Type(name) => (*name).to_owned(),
        List(list) => {
            let items = list.iter(meter).map(|item| nested(&item?, meter));
            format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Map(map) => {
            let mut entries = Vec::new();
            for key in map.keys(meter)? {
                entries.push([
                    nested(&key, meter)?,
                    nested(&map.find(&key, meter)?.unwrap_or_default(), meter)?,
                ]);
            }
            entries.sort();
            format!(
                "{{{}}}",
                entries.iter().map(|entry| entry.join(":")).collect::<Vec<_>>().join(", ")
            )
        }
        scalar => to_text(scalar)?,
    })
}

/// Inside a list or map, values are written as literals.
fn nested(value: &Val, meter: &Meter) -> Result<String, Fault> {
    let text = plain(value, meter)?;
    meter.hold_bytes(24 + text.len())?;
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, ' '..='~' | '\x07'..='\r');
    Ok(match value {
        Str(_) | Bytes(_) if !text.chars().all(is_plain) => {
            return unknown("it formats unusual characters inside a list or map");
        }
        Str(_) => quote(&text),
        Bytes(_) => format!("b{}", quote(&text)),
        Double(number) if number.is_finite() => fixed(*number, 6, meter),
        Double(_) => quote(&text),
        Duration(_) => format!("duration({})", quote(&text)),
        Timestamp(_) => format!("timestamp({})", quote(&text)),
        _ => text,
    })
}
