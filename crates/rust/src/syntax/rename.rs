//! The names that serde and schemars give to types, fields and variants.

use serde_derive_internals::attr::RenameRule;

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
    match parse(rule) {
        RenameRule::CamelCase => lower_first(RenameRule::PascalCase.apply_to_field(name)),
        rule => rule.apply_to_field(name),
    }
}

/// Applies a `rename_all` rule to a variant, in which every capital starts a word.
pub fn variant(name: &str, rule: Option<&str>) -> String {
    match parse(rule) {
        RenameRule::CamelCase => lower_first(name.to_owned()),
        rule => rule.apply_to_variant(name),
    }
}

fn parse(rule: Option<&str>) -> RenameRule {
    rule.and_then(|it| RenameRule::from_str(it).ok()).unwrap_or(RenameRule::None)
}

/// serde's own `camelCase` panics on a name that does not start with an ASCII character.
fn lower_first(mut name: String) -> String {
    name.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    name
}
