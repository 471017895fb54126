//! Every function and operator that a rule can call: its types, its cost and what it does.

mod authorizer;
mod conversions;
mod formats;
mod lists;
mod net;
mod operators;
mod optionals;
mod patterns;
mod printf;
mod quantity;
mod semver;
mod signature;
mod strings;
mod text_formats;
mod time;
mod url;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use self::formats::NamedFormat;
pub use self::net::Cidr;
pub use self::patterns::Pattern;
pub use self::printf::check_format_call;
pub use self::quantity::Quantity;
pub use self::semver::Semver;
pub use self::signature::Overload;
pub use self::text_formats::to_json;
pub use self::time::Timestamp;
pub use self::url::Url;
use super::cost::{Meter, Price};
use super::tree::Access;
use super::types::{Generic, Type};
use super::value::{Outcome, Val};
use crate::kube_version::KubeVersion;

/// The first Kubernetes 1.x release that takes each feature in a new CRD.
pub mod since {
    pub const OPTIONALS: u32 = 29;
    pub const MIXED_COMPARISONS: u32 = 29;
    pub const QUANTITIES: u32 = 29;
    pub const MORE_STRINGS: u32 = 30;
    pub const SETS: u32 = 30;
    pub const ADDRESSES: u32 = 31;
    pub const FORMATS: u32 = 32;
    pub const BARE_KEYWORDS: u32 = 32;
    pub const TWO_VARIABLES: u32 = 33;
    pub const MORE_OPTIONALS: u32 = 33;
    pub const SEMVER: u32 = 34;
    pub const MORE_LISTS: u32 = 35;
    pub const QUOTED_FIELDS: u32 = 37;
    pub const INCLUDES: u32 = 38;

    /// The release that corrected how rules run, with cel-go 0.29. cel.md lists what differs.
    pub const CORRECTIONS: u32 = 37;
}

/// Overloads that share a cost and an implementation.
#[derive(Debug)]
pub struct Function {
    /// As [`signature::parse`] reads them.
    signatures: &'static str,
    pub since: u32,
    pub price: Price,
    pub run: Run,
}

/// Gets the values of all arguments, the receiver first.
type Strict = for<'a> fn(&mut [Val<'a>], &Meter) -> Outcome<'a>;

/// How a call is evaluated. The evaluator does all but the first itself.
#[derive(Clone, Copy, Debug)]
pub enum Run {
    Strict(Strict),
    Logic {
        decided_by: bool,
    },
    Conditional,
    /// True for everything but `false`, errors included.
    NotFalse,
    Index(Access),
    OrElse {
        unwraps: bool,
    },
}

const fn special(signatures: &'static str, price: Price, run: Run) -> Function {
    Function { signatures, since: 0, price, run }
}

const fn function(signatures: &'static str, price: Price, run: Strict) -> Function {
    special(signatures, price, Run::Strict(run))
}

impl Function {
    const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }
}

/// A [`Function`] that matches on its arguments, and has no overload for any others.
macro_rules! define {
    ($signatures:expr, $price:expr, $(|$meter:ident|)? {
        $($args:pat $(if $guard:expr)? => $body:expr),+ $(,)?
    }) => {
        $crate::apiserver::cel::library::function($signatures, $price, |args, _meter| {
            $(let $meter = _meter;)?
            match &*args {
                $($args $(if $guard)? => Ok($body),)+
                _ => Err($crate::apiserver::cel::value::Fault::NoOverload),
            }
        })
    };
}
use define;

static OVERLOADS: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    let libraries = [
        operators::FUNCTIONS,
        conversions::FUNCTIONS,
        strings::FUNCTIONS,
        printf::FUNCTIONS,
        patterns::FUNCTIONS,
        lists::FUNCTIONS,
        optionals::FUNCTIONS,
        time::FUNCTIONS,
        url::FUNCTIONS,
        quantity::FUNCTIONS,
        net::FUNCTIONS,
        formats::FUNCTIONS,
        semver::FUNCTIONS,
    ];
    by_name(&libraries)
});

static MIGRATION_OVERLOADS: LazyLock<BTreeMap<&str, Vec<Overload>>> =
    LazyLock::new(|| by_name(&[text_formats::FUNCTIONS]));

static ADMISSION_OVERLOADS: LazyLock<BTreeMap<&str, Vec<Overload>>> =
    LazyLock::new(|| by_name(&[authorizer::FUNCTIONS]));

fn by_name(libraries: &[&'static [Function]]) -> BTreeMap<&'static str, Vec<Overload>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for (name, overload) in libraries.iter().copied().flatten().flat_map(signature::parse) {
        by_name.entry(name).or_default().push(overload);
    }
    by_name
}

/// The server's functions, and those that only a migration has.
pub fn migration_overloads(name: &str) -> &'static [Overload] {
    MIGRATION_OVERLOADS.get(name).map_or_else(|| overloads(name), Vec::as_slice)
}

/// The functions of a CRD's rules, and those that only admission has.
pub fn admission_overloads(name: &str) -> &'static [Overload] {
    ADMISSION_OVERLOADS.get(name).map_or_else(|| overloads(name), Vec::as_slice)
}

pub fn overloads(name: &str) -> &'static [Overload] {
    OVERLOADS.get(name).map_or(&[], Vec::as_slice)
}

/// The names that a rule can spell.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    OVERLOADS.keys().copied().filter(|name| name.starts_with(char::is_alphabetic))
}

pub fn is_namespace(name: &str) -> bool {
    matches!(name, "format" | "ip" | "lists" | "optional" | "sets" | "strings")
}

/// The type that a name such as `int` stands for in an expression, and that name.
pub fn named_type(name: &str, version: KubeVersion) -> Option<(&'static str, Type)> {
    Some(match name {
        "bool" => ("bool", Type::Bool),
        "int" => ("int", Type::Int),
        "uint" => ("uint", Type::Uint),
        "double" => ("double", Type::Double),
        "string" => ("string", Type::String),
        "bytes" => ("bytes", Type::Bytes),
        "list" => ("list", Type::list(Type::Dyn)),
        "map" => ("map", Type::map(Type::Dyn, Type::Dyn)),
        "null_type" => ("null_type", Type::Null),
        "type" => ("type", Generic::Meta.of(Type::Dyn)),
        "google.protobuf.Duration" => ("google.protobuf.Duration", Type::Duration),
        "google.protobuf.Timestamp" => ("google.protobuf.Timestamp", Type::Timestamp),
        "optional_type" if version.at_least(since::OPTIONALS) => {
            ("optional_type", Generic::Optional.of(Type::Dyn))
        }
        "net.IP" if version.at_least(since::ADDRESSES) => ("net.IP", Type::Library("IP")),
        "net.CIDR" if version.at_least(since::ADDRESSES) => ("net.CIDR", Type::Library("CIDR")),
        _ => return None,
    })
}
