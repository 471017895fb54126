//! `format.dns1123Label().validate(name)` and the other named formats.

use super::{Function, define, since};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Val::{self, Str};
use crate::apiserver::go::formats::Format;
use crate::apiserver::go::names::{
    Check, dns_label, dns_subdomain, dns1035_label, label_value, qualified_name,
};

#[derive(Debug)]
pub struct NamedFormat {
    pub name: &'static str,
    /// The length of the pattern that the server charges for.
    pub pattern_size: u64,
    check: Check,
}

/// Declares the formats, and a function for each.
macro_rules! formats {
    ($($name:literal, $pattern_size:literal, $check:expr;)*) => {
        static FORMATS: &[NamedFormat] =
            &[$(NamedFormat { name: $name, pattern_size: $pattern_size, check: $check }),*];

        pub static FUNCTIONS: &[Function] = &[
            define!("format.named(string) optional<Format>", Price::Unit, {
                [Str(name)] => Val::optional(named(name))
            })
            .since(since::FORMATS),
            define!("(Format) validate(string) optional<list<string>>", Price::Validate, {
                [Val::Format(format), Str(text)] => {
                    let fault = (format.check)(text).err();
                    Val::optional(fault.map(|why| Val::list(vec![Val::text(why)])))
                }
            })
            .since(since::FORMATS),
            $(define!(concat!("format.", $name, "() Format"), Price::Unit, {
                [] => named($name).unwrap_or_default()
            })
            .since(since::FORMATS),)*
        ];
    };
}

formats! {
    "dns1123Label", 30, dns_label;
    "dns1123Subdomain", 60, dns_subdomain;
    "dns1035Label", 30, dns1035_label;
    "dns1123LabelPrefix", 30, |text| prefix(text, dns_label);
    "dns1123SubdomainPrefix", 60, |text| prefix(text, dns_subdomain);
    "dns1035LabelPrefix", 30, |text| prefix(text, dns1035_label);
    "qualifiedName", 60, qualified_name;
    "labelValue", 40, label_value;
    "uri", 1103, |text| open_api("uri", text);
    "uuid", 70, |text| open_api("uuid", text);
    "byte", 84, |text| open_api("byte", text);
    "date", 71, |text| open_api("date", text);
    "datetime", 71, |text| open_api("date-time", text);
}

fn named<'a>(name: &str) -> Option<Val<'a>> {
    FORMATS.iter().find(|format| format.name == name).map(Val::Format)
}

/// A prefix may end in a dash. The server overlooks the byte before that dash as well.
fn prefix(text: &str, check: Check) -> Result<(), String> {
    match text.len().checked_sub(2).and_then(|end| text.get(..end)) {
        Some(start) if text.ends_with('-') => check(&format!("{start}a")),
        _ => check(text),
    }
}

fn open_api(name: &str, text: &str) -> Result<(), String> {
    let accepted = Format::in_any_release(name).is_some_and(|format| format.accepts(text));
    if accepted { Ok(()) } else { Err(format!("is not a valid {name}")) }
}
