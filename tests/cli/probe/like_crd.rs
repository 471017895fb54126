//! Where `profile: kube` has to follow what the types' own code does under `crd()`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{crd, root_schema};
use crate::support::Scratch;

const LIB: &str = r#"
use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::api::core::v1::Container;
use kube::{CustomResource, CustomResourceExt};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Level { Low, High }

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Levels(BTreeSet<Level>);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Choice { ByName(BTreeMap<String, Levels>), Other { count: u8 } }

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Both { ordered: Levels, choice: Choice, hashed: HashSet<u8> }

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Order")]
pub struct OrderSpec {
    #[serde(default = "levels")]
    levels: Option<BTreeSet<Level>>,
    #[serde(default = "servers")]
    #[schemars(extend("uniqueItems" = true))]
    servers: Vec<String>,
    #[serde(default = "servers")]
    #[schemars(schema_with = "names")]
    described: Vec<String>,
    #[serde(default = "both")]
    both: Both,
}

fn levels() -> Option<BTreeSet<Level>> { Some([Level::High, Level::Low].into()) }
fn servers() -> Vec<String> { vec!["primary".into(), "fallback".into()] }
fn names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": {"type": "string"}, "uniqueItems": true})
}
fn both() -> Both {
    let ordered = Levels(levels().unwrap());
    let choice = Choice::ByName([("a".into(), ordered.clone())].into());
    Both { ordered, choice, hashed: (1..10).collect() }
}

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Inline")]
pub struct InlineSpec {
    #[schemars(schema_with = "containers")]
    containers: Vec<Container>,
    level: Option<Level>,
}

fn containers(generator: &mut SchemaGenerator) -> Schema {
    let mut schema = generator.subschema_for::<Vec<Container>>();
    schema.pointer_mut("/items/properties/name").unwrap()["maxLength"] = 63.into();
    schema
}

pub fn crds() -> serde_json::Value { serde_json::json!([Order::crd(), Inline::crd()]) }
"#;

#[test]
fn defaults_keep_their_order_and_a_function_may_rely_on_inlining() {
    let scratch = Scratch::new();
    scratch.rust_crate(LIB);
    let generate = |keys: &str| {
        let source = format!("{{package: demo, {keys}}}");
        let config = format!("version: 1\nsources: [{source}]\noutputs: [{{dir: generated}}]");
        scratch.write("crdsmith.yaml", config).run(&["generate"])
    };
    let schemas = || ["orders", "inlines"].map(|it| root_schema(&crd(&scratch, it)).clone());
    generate("functions: [crds]").exits(0);
    let mut of_kube = schemas();
    let hashed = "/properties/spec/properties/both/default/hashed";
    *of_kube[0].pointer_mut(hashed).unwrap() = Value::from_iter(1..10);
    generate("types: [Order, Inline], profile: kube").exits(0);
    assert_eq!(schemas(), of_kube);

    generate("types: [Order, Inline]")
        .exits(1)
        .says("every subschema inlined")
        .says("profile: kube");
    let advised = r#"json_schema!({"type": "array", "items": Container::json_schema(generator)})"#;
    scratch.edit("src/lib.rs", "generator.subschema_for::<Vec<Container>>()", advised);
    generate("types: [Order, Inline]").exits(0);
    let servers = &schemas()[0]["properties"]["spec"]["properties"]["servers"];
    assert_eq!(servers["default"], json!(["primary", "fallback"]));
}
