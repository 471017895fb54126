//! The server's two kinds of cost: the worst case of a rule, and what one evaluation spends.

mod actual;
mod calls;
mod estimate;
mod meter;
mod route;

pub use estimate::{cost_drivers, estimate};
pub use meter::{Meter, OBJECT_LIMIT, RUN_LIMIT, Reading};

/// How the cost of a function grows. Both kinds of cost are derived from this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Price {
    Unit,
    /// `&&` and `||`.
    Free,
    Conditional,
    Index,
    Dyn,
    Equals,
    /// `!=`, and the order of strings.
    Compare,
    JoinText,
    JoinLists,
    InList,
    Matches,
    /// `matches(a, b)`, which costs 1 before 1.37.
    GlobalMatches,
    Find,
    Contains,
    /// `startsWith` and `endsWith`.
    Affix,
    ToBytes,
    FromBytes,
    Quote,
    Format,
    /// One pass over a list or string.
    Scan,
    /// The same, where anything may be a list.
    Includes,
    /// One pass over a string, giving something no larger.
    Rewrite,
    Replace,
    Split,
    Join,
    /// So many passes over a string.
    Parse(u8),
    ContainsIp {
        parses: bool,
    },
    ContainsCidr {
        parses: bool,
    },
    Validate,
    /// So many passes over all pairs of two lists.
    Sets(u8),
    Slice,
    Range,
    Reverse,
    Flatten,
    /// All pairs of the last argument, which is a list.
    Pairs {
        of_text: bool,
    },
}

/// The cost of one character.
const TEXT: f64 = 0.1;
/// The cost of one character of a pattern.
const PATTERN: f64 = 0.25;
pub const NEW_LIST: u64 = 10;
pub const NEW_MAP: u64 = 30;

/// Rounds up in floating point, as the server does: 30 characters at 0.1 may come to 3 or to 4.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

fn match_cost(text: u64, pattern: u64) -> u64 {
    scaled(text.saturating_add(1), TEXT).saturating_mul(scaled(pattern, PATTERN))
}

fn cidr_cost(bytes: u64, of_cidr: bool, parsed: Option<u64>) -> u64 {
    let masking = if of_cidr { scaled(bytes, TEXT) + 1 } else { 0 };
    (scaled(2 * bytes, TEXT) + masking).saturating_add(scaled(parsed.unwrap_or(0), TEXT))
}
