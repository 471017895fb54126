//! The names that serde and schemars give to types, fields and variants.

use super::{Arguments, Attributes, Misnamed};

impl Attributes {
    /// The value of `rename` or `rename_all` for reading. schemars' own overrides serde's.
    pub(super) fn renaming(&self, name: &str) -> Option<&str> {
        self.schemars.directed(name, "deserialize").or(self.serde.directed(name, "deserialize"))
    }
}

impl Arguments {
    /// The value of `name = "..."`, or of `name(direction = "...")`.
    fn directed(&self, name: &str, direction: &str) -> Option<&str> {
        self.all(name).find_map(|it| it.value.as_deref().or_else(|| it.nested.value(direction)))
    }
}

/// The attributes around a field or variant that can hold its rule, nearest first, each with the
/// name of that argument.
pub type Rules<'a> = [(&'a Attributes, &'static str)];

/// Compares the schema's name with serde's, for writing and for reading.
pub fn misnamed(
    name: &str,
    own: &Attributes,
    rules: &Rules,
    apply: fn(&str, Option<&str>) -> String,
) -> Option<Misnamed> {
    ["serialize", "deserialize"].into_iter().find_map(|direction| {
        let [schema, serde] = [true, false].map(|for_schema| {
            let value = |attributes: &Attributes, argument: &str| {
                let overriding = attributes.schemars.directed(argument, direction);
                let serde = attributes.serde.directed(argument, direction);
                overriding.filter(|_| for_schema).or(serde).map(str::to_owned)
            };
            let rule = rules.iter().find_map(|(attributes, argument)| value(attributes, argument));
            value(own, "rename").unwrap_or_else(|| apply(name, rule.as_deref()))
        });
        (schema != serde).then_some(Misnamed { schema, serde })
    })
}

/// Applies a `rename_all` rule to a field, which serde takes to be in snake case.
pub fn field(name: &str, rule: Option<&str>) -> String {
    let pascal = || name.split('_').map(|word| with_first(word, str::to_ascii_uppercase)).collect();
    match rule {
        Some("UPPERCASE" | "SCREAMING_SNAKE_CASE") => name.to_ascii_uppercase(),
        Some("PascalCase") => pascal(),
        Some("camelCase") => with_first(&pascal(), str::to_ascii_lowercase),
        Some("kebab-case") => name.replace('_', "-"),
        Some("SCREAMING-KEBAB-CASE") => name.to_ascii_uppercase().replace('_', "-"),
        _ => name.to_owned(),
    }
}

/// Applies a `rename_all` rule to a variant, in which every capital starts a word.
pub fn variant(name: &str, rule: Option<&str>) -> String {
    match rule {
        None | Some("PascalCase") => name.to_owned(),
        Some("lowercase") => name.to_ascii_lowercase(),
        Some("UPPERCASE") => name.to_ascii_uppercase(),
        Some("camelCase") => with_first(name, str::to_ascii_lowercase),
        Some(_) => {
            let mut snake = String::new();
            for (at, letter) in name.char_indices() {
                if at > 0 && letter.is_uppercase() {
                    snake.push('_');
                }
                snake.push(letter.to_ascii_lowercase());
            }
            field(&snake, rule)
        }
    }
}

fn with_first(word: &str, change: fn(&str) -> String) -> String {
    let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
    change(first) + rest
}
