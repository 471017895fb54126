use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::*;
use std::collections::BTreeMap;
use self::inner::*;

/// # Title
/// Text.
#[derive(Default, Serialize, kube::KubeSchema, kube::CustomResource)]
#[kube(group = "a.b", version = "v1", kind = "Root", status = "Choice<u8>", validation = "true")]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    #[x_kube(validation = Rule::new("self > 0").message("no"), merge_strategy = ListMerge::Set)]
    #[schemars(length(min = 1), inner(range(max = LIMIT)), extend("a" = {"b": [null, 1.5]}))]
    #[serde(default = "list", skip_serializing_if = "Vec::is_empty")]
    some_list: Vec<u8>,
    #[serde(flatten)]
    choice: Option<Choice<String>>,
    #[cfg_attr(not(test), schemars(schema_with = "free", transform = close))]
    free: BTreeMap<String, Box<Spec>>,
    #[serde(default)]
    pair: Pair,
}

const LIMIT: u8 = 2 * 3;

fn list() -> Vec<u8> {
    let mut all: Vec<u8> = [1, LIMIT].iter().map(|it| *it).collect();
    all.push(format!("{LIMIT}").len() as u8);
    all
}

fn free(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"items": generator.subschema_for::<Pair>()})
}

fn close(schema: &mut Schema) {
    schema.insert("type".into(), "array".into());
}

macro_rules! marked { ($($name:ty),*) => { $(impl Copy for $name {})* }; }
marked!(Pair);

mod inner {
    use super::*;

    #[derive(Serialize, JsonSchema)]
    #[serde(tag = "type", deny_unknown_fields)]
    pub enum Choice<T = bool> { Unit, Named { value: T }, #[serde(untagged)] Other(Pair) }

    #[derive(Serialize, JsonSchema)]
    pub struct Pair(f32, [Choice; 1]);

    impl Default for Pair {
        fn default() -> Self { Self(0.5, [Choice::Named { value: true }]) }
    }
}
