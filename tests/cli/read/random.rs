//! Seeded random types, all in one crate. None may be declined.

use std::fmt::Write;

use fastrand::Rng;

use super::both_ways::assert_same_schemas;
use crate::support::Scratch;

const TYPES: usize = 90;
const DERIVES: &str = "Clone, Debug, Default, PartialEq, Deserialize, Serialize";
const RULES: [&str; 6] =
    ["camelCase", "snake_case", "kebab-case", "UPPERCASE", "lowercase", "SCREAMING-KEBAB-CASE"];

/// A type, and a value of it that is not its default.
const LEAVES: [(&str, &str); 10] = [
    ("String", r#""text".into()"#),
    ("bool", "true"),
    ("u8", "7"),
    ("i32", "-3"),
    ("u64", "u64::MAX"),
    ("f64", "0.1"),
    ("f32", "0.3"),
    ("serde_json::Value", r#"serde_json::json!({"a": [1]})"#),
    ("IntOrString", r#"IntOrString::String("50%".to_string())"#),
    ("Toleration", "Toleration { toleration_seconds: Some(5), ..Default::default() }"),
];

const ANYWHERE: [&str; 7] = [
    "/// Some text.",
    "/// # Title\n///\n///  Indented text. ",
    "#[deprecated]",
    r#"#[schemars(title = "T")]"#,
    r#"#[schemars(description = "")]"#,
    r#"#[schemars(example = 1)]"#,
    r#"#[schemars(extend("description" = "Extended", "minimum" = 2, "default" = null))]"#,
];

const ON_FIELDS: [&str; 7] = [
    "#[schemars(length(min = 1, max = 9))]",
    "#[schemars(range(min = 0.5))]",
    r#"#[schemars(contains(pattern = "a.b"))]"#,
    "#[schemars(inner(length(equal = 2), url))]",
    "#[schemars(required)]",
    "#[validate(email)]",
    r#"#[schemars(with = "Option<u16>")]"#,
];

struct Writer {
    rng: Rng,
    functions: String,
    /// The types so far, and which of them serde writes as structs or can flatten.
    count: usize,
    structs: Vec<usize>,
    flat: Vec<usize>,
}

impl Writer {
    fn maybe(&mut self, one_in: u8, text: impl Into<String>) -> String {
        if self.rng.u8(..one_in) == 0 { text.into() + "\n" } else { String::new() }
    }

    fn some_of(&mut self, all: &[&str]) -> String {
        all.iter().map(|attribute| self.maybe(8, *attribute)).collect()
    }

    fn renaming(&mut self, argument: &str) -> String {
        let (rule, library) =
            (self.rng.choice(RULES).unwrap(), self.rng.choice(["serde", "schemars"]).unwrap());
        self.maybe(2, format!("#[{library}({argument} = \"{rule}\")]"))
    }

    fn ty(&mut self, depth: u8) -> (String, String) {
        let choice = self.rng.u8(..if depth == 0 { 5 } else { 13 });
        if choice < 3 || self.count == 0 {
            let (ty, value) = self.rng.choice(LEAVES).unwrap();
            return (ty.into(), value.into());
        } else if choice < 5 {
            return (format!("T{}", self.rng.usize(..self.count)), "Default::default()".into());
        }
        let (ty, value) = self.ty(depth - 1);
        match choice {
            5 | 6 => (format!("Option<{ty}>"), format!("Some({value})")),
            7 => (format!("Vec<{ty}>"), format!("vec![{value}]")),
            8 => (format!("BTreeMap<i8, {ty}>"), format!("[(-1, {value})].into()")),
            9 => (
                format!("BTreeMap<String, {ty}>"),
                format!("BTreeMap::from([(\"k\".into(), {value})])"),
            ),
            10 => (format!("Box<{ty}>"), format!("Box::new({value})")),
            11 => (format!("({ty}, [bool; 1])"), format!("({value}, [true])")),
            _ => (format!("Generic<{ty}>"), format!("Generic {{ inner: {value} }}")),
        }
    }

    fn unnamed(&mut self, count: usize) -> String {
        let field =
            |_| format!("{}{}{},", self.some_of(&ANYWHERE), self.some_of(&ON_FIELDS), self.ty(1).0);
        format!("({})", (0..count).map(field).collect::<String>())
    }

    fn named(&mut self) -> String {
        let mut text = String::from("{\n");
        for position in 0..self.rng.usize(..5) {
            let name = format!("field_{}_{position}", self.count);
            if let Some(inner) =
                self.rng.choice(self.flat.clone()).filter(|_| self.rng.u8(..5) == 0)
            {
                let forms = [
                    format!("T{inner}"),
                    format!("Option<T{inner}>"),
                    "BTreeMap<String, u8>".into(),
                ];
                writeln!(text, "#[serde(flatten)] {name}: {},", self.rng.choice(forms).unwrap())
                    .unwrap();
                continue;
            }
            let (ty, value) = self.ty(2);
            let function = format!("value_{}", self.functions.len());
            writeln!(self.functions, "fn {function}() -> {ty} {{ {value} }}").unwrap();
            let default =
                self.rng.choice(["default".into(), format!("default = \"{function}\"")]).unwrap();
            let skip = self.rng.choice(["skip", "skip_serializing", "skip_deserializing"]).unwrap();
            text += &(self.some_of(&ANYWHERE) + &self.some_of(&ON_FIELDS));
            text += &self.maybe(2, format!("#[serde({default})]"));
            text += &self.maybe(8, format!("#[serde({skip})]"));
            text += &self.maybe(6, format!("#[serde(rename(serialize = \"out{position}\"))]"));
            if ty.starts_with("Option") {
                text += &self.maybe(2, "#[serde(skip_serializing_if = \"Option::is_none\")]");
            }
            writeln!(text, "{name}: {ty},").unwrap();
        }
        text + "}"
    }

    fn variants(&mut self, is_internal: bool) -> String {
        let mut text = format!("{{\n{}#[default] FirstOne,\n", self.some_of(&ANYWHERE));
        let count = self.rng.usize(..5);
        for position in 0..count {
            text += &self.some_of(&ANYWHERE);
            text += &self.maybe(8, "#[serde(skip_deserializing)]");
            text += &self.maybe(12, "#[schemars(with = \"Toleration\")]");
            if position + 1 == count {
                text += &self.maybe(6, "#[serde(untagged)]");
            }
            let content = match (self.rng.u8(..5), self.rng.choice(self.structs.clone())) {
                (0, _) => self.named(),
                (1 | 2, Some(inner)) => format!("({}T{inner})", self.some_of(&ANYWHERE)),
                (3, _) if !is_internal => {
                    let count = self.rng.usize(1..3);
                    self.unnamed(count)
                }
                _ => String::new(),
            };
            writeln!(text, "OtherOne{position}{content},").unwrap();
        }
        text + "}"
    }

    fn declaration(&mut self) -> String {
        let (name, mut derive) = (format!("T{}", self.count), "JsonSchema");
        let mut attributes = self.some_of(&ANYWHERE) + &self.maybe(8, "#[schemars(inline)]");
        attributes += &self.maybe(8, "#[schemars(rename = \"Same\")]");
        let item = match self.rng.u8(..10) {
            0 => {
                attributes += &self.maybe(2, "#[serde(transparent)]");
                format!("struct {name}{};", self.unnamed(1))
            }
            1 => format!("struct {name}{};", self.unnamed(2)),
            choice @ 2..6 => {
                attributes += &(self.renaming("rename_all")
                    + &self.maybe(4, "#[schemars(deny_unknown_fields)]"));
                match choice {
                    2 => {
                        (derive, attributes) =
                            ("kube::KubeSchema", attributes + "#[x_kube(validation = \"true\")]")
                    }
                    _ => attributes += &self.maybe(3, "#[serde(default)]"),
                }
                let fields = self.named();
                self.structs.push(self.count);
                self.flat.push(self.count);
                format!("struct {name} {fields}")
            }
            choice => {
                let forms = [
                    "",
                    "#[serde(tag = \"t\")]",
                    "#[serde(tag = \"t\", content = \"c\")]",
                    "#[serde(untagged)]",
                ];
                attributes += &(self.renaming("rename_all") + &self.renaming("rename_all_fields"));
                attributes += &(self.maybe(4, "#[serde(deny_unknown_fields)]")
                    + forms[usize::from(choice - 6)]);
                let variants = self.variants(choice == 7);
                self.flat.extend((choice != 9).then_some(self.count));
                format!("enum {name} {variants}")
            }
        };
        self.count += 1;
        format!("#[derive({DERIVES}, {derive})]\n{attributes}\npub {item}\n\n")
    }
}

#[test]
fn random_types_are_read_as_they_compile() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        functions: String::new(),
        count: 0,
        structs: Vec::new(),
        flat: Vec::new(),
    };
    let mut lib = format!(
        "#![allow(warnings)]
        use std::collections::BTreeMap;
        use k8s_openapi::api::core::v1::Toleration;
        use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
        use schemars::JsonSchema;
        use serde::{{Deserialize, Serialize}};
        #[derive({DERIVES}, JsonSchema)]
        pub struct Generic<T> {{ inner: T }}\n"
    );
    lib.extend((0..TYPES).map(|_| writer.declaration()));
    let mut types: Vec<_> = (0..TYPES).map(|number| format!("T{number}")).collect();
    // A kube derive also has an inlined schema.
    for (number, members) in types.clone().chunks(15).enumerate() {
        let fields: String = members.iter().map(|ty| format!("of_{ty}: {ty},")).collect();
        let kube =
            format!("#[kube(group = \"example.com\", version = \"v1\", kind = \"Kind{number}\")]");
        writeln!(lib, "#[derive({DERIVES}, JsonSchema, kube::CustomResource)]\n{kube}\npub struct Spec{number} {{ {fields} }}").unwrap();
        types.push(format!("Kind{number}"));
    }
    let scratch = Scratch::new();
    scratch.rust_crate(&(lib + &writer.functions));
    scratch.rust_config(&types.iter().map(String::as_str).collect::<Vec<_>>());
    assert_same_schemas(&scratch);
}
