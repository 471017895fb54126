//! The names that serde and schemars give to types, fields and variants.

use super::Attributes;

impl Attributes {
    /// The value of `rename` or `rename_all` for reading. schemars' own overrides serde's.
    pub(super) fn renaming(&self, name: &str) -> Option<&str> {
        [&self.schemars, &self.serde].into_iter().find_map(|arguments| {
            let argument = arguments.0.iter().find(|argument| argument.name == name)?;
            argument.value.as_deref().or_else(|| argument.nested.value("deserialize"))
        })
    }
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
