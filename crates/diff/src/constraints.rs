//! What a schema node allows, in words.

use crdsmith_core::model::{ListType, Schema};

/// How to write users' text into the words.
#[derive(Clone, Copy)]
pub struct Markup {
    pub code: fn(&str) -> String,
    pub text: fn(&str) -> String,
}

impl Markup {
    /// As in a finding's message.
    pub const PLAIN: Self = Self { code: |code| format!("`{code}`"), text: str::to_owned };

    pub fn constraints(&self, node: &Schema) -> Vec<String> {
        let Self { code, text } = *self;
        let mut all = Vec::new();
        if !node.enum_values.is_empty() {
            all.push(format!(
                "one of {}",
                list(node.enum_values.iter().map(|value| code(&value.to_string())))
            ));
        }
        let lower = if node.exclusive_minimum { "above" } else { "at least" };
        let upper = if node.exclusive_maximum { "below" } else { "at most" };
        let numbers =
            [(lower, &node.minimum), (upper, &node.maximum), ("a multiple of", &node.multiple_of)];
        all.extend(
            numbers
                .iter()
                .filter_map(|(words, number)| Some(format!("{words} {}", number.as_ref()?))),
        );
        for (unit, least, most) in [
            ("length", node.min_length, node.max_length),
            ("items", node.min_items, node.max_items),
            ("keys", node.min_properties, node.max_properties),
        ] {
            all.extend(match (least, most) {
                (Some(least), Some(most)) => Some(format!("{unit}: {least} to {most}")),
                (Some(least), None) => Some(format!("{unit}: at least {least}")),
                (None, most) => most.map(|most| format!("{unit}: at most {most}")),
            });
        }
        all.extend(node.pattern.iter().map(|pattern| format!("matches {}", code(pattern))));
        match node.list_type {
            Some(ListType::Set) => all.push("no duplicates".into()),
            Some(ListType::Map) => all.push(format!(
                "unique by {}",
                list(node.list_map_keys.iter().map(|key| code(key)))
            )),
            _ => {}
        }
        let flags = [
            (node.nullable, "may be null"),
            (node.preserves_unknown_fields(), "keeps unknown fields"),
        ];
        all.extend(flags.iter().filter(|(set, _)| *set).map(|(_, words)| (*words).to_owned()));
        all.extend(node.validations.iter().map(|rule| {
            let expression = code(&rule.rule.split_whitespace().collect::<Vec<_>>().join(" "));
            rule.message
                .as_ref()
                .map_or(expression.clone(), |message| format!("{}: {expression}", text(message)))
        }));
        all.extend(node.all_of.iter().flat_map(|it| self.constraints(it)));
        for (words, branches) in
            [("exactly one of", &node.one_of), ("at least one of", &node.any_of)]
        {
            if !branches.is_empty() && !node.int_or_string {
                all.push(format!("{words} {}", list(branches.iter().map(|it| self.branch(it)))));
            }
        }
        all.extend(node.not.iter().map(|refused| format!("not {}", self.branch(refused))));
        for (words, element) in
            [("each item", node.item_schema()), ("each value", node.value_schema())]
        {
            all.extend(
                element
                    .into_iter()
                    .flat_map(|it| self.constraints(it))
                    .map(|one| format!("{words}: {one}")),
            );
        }
        all
    }

    /// Most branches only require fields, and read best as their names.
    fn branch(&self, schema: &Schema) -> String {
        if !schema.required.is_empty()
            && *schema == (Schema { required: schema.required.clone(), ..Schema::default() })
        {
            let names: Vec<_> = schema.required.iter().map(|name| (self.code)(name)).collect();
            return names.join(" with ");
        }
        (self.code)(&serde_json::to_value(schema).unwrap_or_default().to_string())
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
