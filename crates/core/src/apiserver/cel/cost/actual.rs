//! What a call costs once its arguments are known.

use std::net::IpAddr;

use super::{Meter, NEW_LIST, Price, TEXT, cidr_cost, match_cost, scaled};
use crate::apiserver::cel::value::{Fault, Val};

impl Price {
    /// Whether the server charges this also for a call whose overload is picked at run time.
    pub fn goes_by_name(self) -> bool {
        use Price::*;
        matches!(
            self,
            Scan | Includes | Rewrite | Replace | Split | Join | Find | Parse(_) | Validate
        )
    }

    pub fn actual(self, args: &[Val], result: Option<&Val>, meter: &Meter) -> u64 {
        let arg = |index: usize| size(&args[index]);
        let new_list = |size: u64, factor: f64| (size as f64 * factor) as u64 + 1 + NEW_LIST;
        match self {
            Self::Free | Self::Conditional => 0,
            Self::Unit | Self::Index | Self::Dyn | Self::JoinLists => 1,
            Self::Equals | Self::Compare => match args {
                // Up to ten characters cost 1, and most strings that are compared are constants.
                [Val::Str(a), Val::Str(b)] if a.len().min(b.len()) <= 10 => {
                    u64::from(!a.is_empty() && !b.is_empty())
                }
                [Val::Ip(_) | Val::Cidr(_), _] if self == Self::Equals => 1,
                _ => scaled(arg(0).min(arg(1)), TEXT),
            },
            Self::JoinText => scaled(arg(0) + arg(1), TEXT),
            Self::InList => arg(1),
            Self::GlobalMatches if !meter.is_corrected => 1,
            Self::Matches | Self::GlobalMatches | Self::Find => match_cost(arg(0), arg(1)),
            Self::Contains => scaled(arg(0), TEXT) * scaled(arg(1), TEXT),
            Self::Affix if meter.is_corrected => scaled(arg(1), TEXT),
            Self::Affix
            | Self::ToBytes
            | Self::FromBytes
            | Self::Quote
            | Self::Format
            | Self::Rewrite => scaled(arg(0), TEXT),
            Self::Scan | Self::Includes => traversal(&args[0], meter).unwrap_or(0),
            Self::Replace | Self::Split => scaled(2 * arg(0), TEXT),
            Self::Join => scaled(2 * result.map_or(1, size), TEXT),
            Self::Parse(passes) => scaled(u64::from(passes) * arg(0), TEXT),
            Self::ContainsIp { parses } => cidr_cost(arg(0), false, parses.then(|| arg(1))),
            Self::ContainsCidr { parses } => cidr_cost(arg(0), true, parses.then(|| arg(1))),
            Self::Validate => match &args[0] {
                Val::Format(format) => match_cost(arg(1), format.pattern_size),
                _ => 1,
            },
            Self::Sets(passes) => 1 + arg(0) * arg(1) * u64::from(passes),
            Self::Slice | Self::Range | Self::Reverse => new_list(result.map_or(1, size), 1.0),
            Self::Flatten => {
                let depth = args.get(1).and_then(Val::as_double).unwrap_or(1.0);
                new_list(arg(0), depth.min(f64::from(u32::MAX)))
            }
            Self::Pairs { .. } => {
                let keys = &args[args.len() - 1];
                let first = if let Val::List(list) = keys { list.iter(meter).next() } else { None };
                let of_text = matches!(first, Some(Ok(Val::Str(_) | Val::Bytes(_))));
                new_list(size(keys).pow(2), if of_text { 2.0 + TEXT } else { 2.0 })
            }
        }
    }
}

fn size(value: &Val) -> u64 {
    match value {
        Val::Optional(Some(inner)) => size(inner),
        Val::Pattern(pattern) => pattern.characters,
        Val::Ip(IpAddr::V4(_)) => 4,
        Val::Ip(IpAddr::V6(_)) => 16,
        Val::Cidr(cidr) => cidr.length.div_ceil(8).into(),
        other => other.size().map_or(1, |size| size as u64),
    }
}

fn traversal(value: &Val, meter: &Meter) -> Result<u64, Fault> {
    meter.work(1)?;
    match value {
        Val::Str(text) => Ok((text.len() as f64 * TEXT) as u64),
        Val::Bytes(bytes) => Ok((bytes.len() as f64 * TEXT) as u64),
        Val::List(list) => {
            list.iter(meter).map(|item| traversal(&item.unwrap_or_default(), meter)).sum()
        }
        Val::Map(map) => (map.keys(meter)?.iter())
            .map(|key| {
                let entry = map.find(key, meter).unwrap_or_default().unwrap_or_default();
                Ok(traversal(key, meter)? + traversal(&entry, meter)?)
            })
            .sum(),
        _ => Ok(1),
    }
}
