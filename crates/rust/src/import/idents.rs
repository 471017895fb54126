//! Rust identifiers for JSON keys and enum values.

use std::collections::BTreeSet;

/// Longer names would not fit on the lines that rustfmt wants them on.
pub const MAX_LENGTH: usize = 56;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield";

/// Names in use within one scope.
#[derive(Debug, Default)]
pub struct Scope(BTreeSet<String>);

impl Scope {
    pub fn reserving<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().map(str::to_owned).collect())
    }

    pub fn reserve(&mut self, name: &str) -> bool {
        self.0.insert(name.to_owned())
    }

    /// The first candidate that is free, or else `last_resort` with a number.
    pub fn claim(
        &mut self,
        candidates: impl IntoIterator<Item = String>,
        last_resort: &str,
    ) -> String {
        let numbered = (2..).map(|number| format!("{last_resort}{number}"));
        let mut names = candidates.into_iter().chain([last_resort.to_owned()]).chain(numbered);
        names.find(|name| self.reserve(name)).expect("the numbers do not run out")
    }
}

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// The ASCII words of a name, in lower case. `podIPs` and `IPv4Only` have two each.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for end in (1..run.len()).filter(|at| starts_word(run.as_bytes(), *at)).chain([run.len()]) {
            words.push(run[start..end].to_ascii_lowercase());
            start = end;
        }
    }
    words
}

fn starts_word(run: &[u8], at: usize) -> bool {
    let ends_acronym = match &run[at + 1..] {
        [b's', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_lowercase) => false,
        [b'v', digit, ..] if digit.is_ascii_digit() => false,
        rest => rest.first().is_some_and(u8::is_ascii_lowercase),
    };
    run[at].is_ascii_uppercase() && (!run[at - 1].is_ascii_uppercase() || ends_acronym)
}

fn capitalised(word: &str) -> String {
    let mut chars = word.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// As many of the name's words as fit in an identifier.
fn first_words(name: &str) -> Vec<String> {
    let mut words = words(name);
    while words.len() > 1 && words.join("_").len() > MAX_LENGTH {
        words.pop();
    }
    words.iter_mut().for_each(|word| word.truncate(MAX_LENGTH));
    words
}

/// It may be empty, or start with a digit.
pub fn pascal_case(name: &str) -> String {
    first_words(name).iter().map(|word| capitalised(word)).collect()
}

/// A valid name for a field or module, except that it may be a keyword.
pub fn snake_case(name: &str, if_empty: &str) -> String {
    let snake = first_words(name).join("_");
    match snake.chars().next() {
        None => if_empty.to_owned(),
        Some('0'..='9') => format!("_{snake}"),
        Some(_) => snake,
    }
}

/// The name of one item of a list that is called `name`.
pub fn singular(name: &str) -> String {
    let endings = [
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("Tls", "Tls"),
        ("Dns", "Dns"),
        ("eries", "eries"),
        ("ookies", "ookie"),
        ("ies", "y"),
        ("sses", "ss"),
        ("liases", "lias"),
        ("tuses", "tus"),
        ("aches", "ache"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("xes", "x"),
        ("s", ""),
    ];
    let replace =
        |(plural, one): &(&str, &str)| Some(format!("{}{one}", name.strip_suffix(plural)?));
    endings.iter().find_map(replace).unwrap_or_else(|| name.to_owned())
}

/// The key that `#[serde(rename_all = "camelCase")]` gives a field.
pub fn serde_key(field: &str) -> String {
    crate::syntax::rename_field(field.trim_start_matches("r#"), Some("camelCase"))
}

/// A field name for each key. A key that needs no `rename` has the first pick.
pub fn field_names(keys: &[&str], scope: &mut Scope) -> Vec<String> {
    let wished = |key: &str| match snake_case(key, "field") {
        name if matches!(name.as_str(), "self" | "super" | "crate") => name + "_",
        name => name,
    };
    let names = claim_in_turn(
        keys,
        |key| serde_key(&wished(key)) == key,
        |key| scope.claim([], &wished(key)),
    );
    names
        .into_iter()
        .map(|name| if is_keyword(&name) { format!("r#{name}") } else { name })
        .collect()
}

/// A variant name for each value. A value that is its own name has the first pick.
pub fn variant_names(values: &[&str]) -> Vec<String> {
    let mut scope = Scope::reserving(["Self"]);
    claim_in_turn(
        values,
        |value| pascal_case(value) == value,
        |value| {
            let name = variant_name(value);
            let case = match value {
                _ if value == value.to_lowercase() => "Lowercase",
                _ if value == value.to_uppercase() => "Uppercase",
                _ => "Value",
            };
            scope.claim([name.clone(), valid_variant(spelled_out(value))], &format!("{name}{case}"))
        },
    )
}

fn claim_in_turn(
    texts: &[&str],
    goes_first: impl Fn(&str) -> bool,
    mut claim: impl FnMut(&str) -> String,
) -> Vec<String> {
    let mut order: Vec<_> = (0..texts.len()).collect();
    order.sort_by_key(|at| !goes_first(texts[*at]));
    let mut names = vec![String::new(); texts.len()];
    for at in order {
        names[at] = claim(texts[at]);
    }
    names
}

fn variant_name(value: &str) -> String {
    let operator = match value {
        "" => "Empty",
        "*" => "Wildcard",
        "=" => "Equal",
        "==" => "DoubleEqual",
        "!=" => "NotEqual",
        "<=" => "LessOrEqual",
        ">=" => "GreaterOrEqual",
        "=~" => "Matches",
        "!~" => "NotMatches",
        _ if value.starts_with(|c: char| c.is_ascii_alphabetic()) => return pascal_case(value),
        _ => return valid_variant(spelled_out(value)),
    };
    operator.to_owned()
}

fn valid_variant(name: String) -> String {
    match name.chars().next() {
        None => "Value".into(),
        Some('0'..='9') => format!("V{name}"),
        Some(_) => name,
    }
}

/// With a word for each symbol: `a+b` is `APlusB`.
fn spelled_out(value: &str) -> String {
    const SYMBOLS: &str = "!Not \"Quote #Hash $Dollar %Percent &And 'Apostrophe (Open )Close *Star \
        +Plus ,Comma -Minus .Dot /Slash :Colon ;Semicolon <Less =Equal >Greater ?Question @At \
        \\Backslash ^Caret _Underscore |Or ~Tilde";
    let mut text = String::new();
    for c in value.chars() {
        match SYMBOLS.split(' ').find_map(|entry| entry.strip_prefix(c)) {
            Some(word) => text += &format!(" {word} "),
            None => text.push(c),
        }
    }
    pascal_case(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acronyms_stay_whole() {
        let names =
            ["podIPs", "enableIPv6", "tlsCAFile", "s3Bucket", "x-forwarded.for", "URLsSeen"];
        let snake =
            ["pod_ips", "enable_ipv6", "tls_ca_file", "s3_bucket", "x_forwarded_for", "urls_seen"];
        assert_eq!(names.map(|name| snake_case(name, "")), snake);
    }

    #[test]
    fn fields_avoid_keywords_and_each_other() {
        let keys = ["foo-bar", "fooBar", "foo_bar", "type", "self", "3d", "é", ""];
        let names =
            ["foo_bar2", "foo_bar", "foo_bar3", "r#type", "self_", "_3d", "field", "field2"];
        assert_eq!(field_names(&keys, &mut Scope::default()), names);
    }

    #[test]
    fn variants_are_readable_and_unique() {
        let values = ["", "<", ">=", "drop", "Drop", "a+b", "a-b", "1.2", "Self", "-1"];
        let names =
            "Empty Less GreaterOrEqual DropLowercase Drop AB AMinusB V1Dot2 SelfValue Minus1";
        assert_eq!(variant_names(&values).join(" "), names);
    }

    #[test]
    fn items_are_named_in_the_singular() {
        let lists = ["Policies", "Addresses", "Matches", "HostAliases", "Status", "Rules", "Env"];
        let items = ["Policy", "Address", "Match", "HostAlias", "Status", "Rule", "Env"];
        assert_eq!(lists.map(singular), items);
    }
}
