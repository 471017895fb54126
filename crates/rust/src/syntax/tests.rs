use std::fs;

use pretty_assertions::assert_eq;

use super::*;

/// The crate `api` in api/ with the feature `on`, and its dependency `shared`, renamed `common`.
fn tree(files: &[(&str, &str)]) -> (tempfile::TempDir, Tree) {
    let directory = tempfile::tempdir().unwrap();
    for (file, text) in files {
        let file = directory.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let named = |name: &str| Crate {
        name: name.into(),
        root: directory.path().join(name).join("lib.rs"),
        features: ["on".into()].into(),
        renames: [("common".into(), "shared".into())].into(),
        ..Crate::default()
    };
    let tree = Tree::new(named("api"), vec![named("shared")]);
    (directory, tree)
}

fn indexed(files: &[(&str, &str)], path: &str) -> (Index, ItemId) {
    let (_directory, mut tree) = tree(files);
    let mut builder = IndexBuilder::new(&mut tree);
    let id = builder.add_path(path).unwrap();
    (builder.finish(), id)
}

fn fields(item: &Item) -> &[Field] {
    let Body::Struct(fields) = &item.body else { panic!("{} is no struct", item.name) };
    fields
}

fn spelled(index: &Index, ty: &Type) -> String {
    let with = |name: &str, arguments: &[Type]| {
        let arguments: Vec<_> = arguments.iter().map(|each| spelled(index, each)).collect();
        if arguments.is_empty() {
            name.to_owned()
        } else {
            format!("{name}<{}>", arguments.join(","))
        }
    };
    match ty {
        Type::Item(id, arguments) => {
            with(&format!("{}::{}", index[*id].module, index[*id].name), arguments)
        }
        Type::Foreign(name, arguments) => with(name, arguments),
        Type::Tuple(members) => with("tuple", members),
        Type::Parameter(position) => format!("#{position}"),
        Type::Unknown => "?".into(),
    }
}

/// Each field of the type, as `key: type`.
fn shape(files: &[(&str, &str)], path: &str) -> Vec<String> {
    let (index, id) = indexed(files, path);
    let field = |field: &Field| format!("{}: {}", field.key, spelled(&index, &field.ty));
    fields(&index[id]).iter().map(field).collect()
}

#[test]
fn finds_module_files_as_rustc_does() {
    let files = [
        (
            "api/lib.rs",
            "mod a; mod r#type; #[path = \"far/away.rs\"] mod c; include!(\"more.rs\");\n\
            struct All(a::b::T, a::inline::d::T, r#type::T, c::e::T, a::side::T, Included);",
        ),
        (
            "api/a.rs",
            "pub mod b; pub mod inline { pub mod d; } #[path = \"side.rs\"] pub mod side;",
        ),
        ("api/a/b.rs", "\u{FEFF}pub struct T;\r\n"),
        ("api/a/inline/d/mod.rs", "pub struct T;"),
        ("api/side.rs", "pub struct T; #[path = \"lib.rs\"] mod circle;"),
        ("api/type.rs", "pub struct T;"),
        ("api/far/away.rs", "pub mod e;"),
        ("api/far/e.rs", "pub struct T;"),
        ("api/more.rs", "struct Included;"),
    ];
    let expected = ["a::b::T", "a::inline::d::T", "type::T", "c::e::T", "a::side::T", "Included"];
    let expected: Vec<_> =
        expected.iter().zip(0..).map(|(it, at)| format!("{at}: api::{it}")).collect();
    assert_eq!(shape(&files, "All"), expected);
}

#[test]
fn resolves_imports_globs_and_other_crates() {
    let lib = "
        pub use self::{v1::*, v2::*};
        mod hidden { pub struct Time; }
        pub mod v1 { use super::*; use crate::hidden::Time; pub struct Same; pub struct Old; }
        pub mod v2 {
            use super::*;
            use common::{nested::{self as n}, Shared as Renamed};
            use k8s_openapi::api::core::v1::{Toleration as Tol, *};
            use std::time::Duration;
            pub struct Same;
            pub struct Root<T> {
                own: Same, globbed: Old, foreign: Time, renamed: Option<Box<Renamed>>, module: n::Deep,
                tol: [Tol; 2], map: std::collections::BTreeMap<String, (T, &'static Self)>,
                absolute: ::common::Shared, shadowed: Duration, associated: T::Item,
                #[schemars(with = \"v1::Same\")] with: u8,
                #[schemars(schema_with = \"f\")] custom: Same,
            }
        }
        pub struct Duration;";
    let shared = "pub struct Shared; pub mod nested { pub struct Deep; }";
    assert_eq!(
        shape(&[("api/lib.rs", lib), ("shared/lib.rs", shared)], "Root"),
        [
            "own: api::v2::Same",
            "globbed: api::v1::Old",
            "foreign: Time",
            "renamed: Option<shared::Shared>",
            "module: shared::nested::Deep",
            "tol: Vec<Toleration>",
            "map: BTreeMap<String,tuple<#0,api::v2::Root<#0>>>",
            "absolute: shared::Shared",
            "shadowed: Duration",
            "associated: ?",
            "with: api::v1::Same",
            "custom: ?",
        ]
    );
}

#[test]
fn survives_imports_that_form_a_circle() {
    let lib = "use a::X; use b::*; mod a { pub use crate::X; pub use crate::b::*; }
        mod b { pub use crate::a::*; pub use crate::c::*; } use d::d; struct S(X, Y, d);";
    assert_eq!(shape(&[("api/lib.rs", lib)], "S"), ["0: X", "1: Y", "2: d"]);
}

#[test]
fn finds_a_type_among_modules_that_all_import_each_other() {
    let globs: String =
        (0..15).map(|n| format!("pub use crate::m{n}::*; use other{n}::*;")).collect();
    let modules: String =
        (0..15).map(|n| format!("mod m{n} {{ {globs} pub struct T{n}; }}")).collect();
    let lib = format!("{modules} use m0::*; struct S(T14, Absent);");
    assert_eq!(shape(&[("api/lib.rs", &lib)], "S"), ["0: api::m14::T14", "1: Absent"]);
}

#[test]
fn renames_a_name_that_is_not_ascii() {
    assert_eq!(rename::field("über_all", Some("camelCase")), "überAll");
    assert_eq!(rename::variant("Über", Some("camelCase")), "Über");
}

#[test]
fn applies_cfg_and_renames() {
    let lib = r#"
        #[cfg(not(feature = "on"))] struct S { wrong: u8 }
        #[cfg_attr(any(test, feature = "on"), derive(schemars::JsonSchema), serde(rename_all = "camelCase"))]
        struct S {
            r#in_use: u8,
            #[cfg(all(unknown, feature = "off"))] absent: u8,
            #[cfg(unknown)] #[cfg_attr(test, serde(rename = "no"))] may_be: u8,
            #[serde(rename(serialize = "out", deserialize = "in"))] split: u8,
            #[serde(rename = "a")] #[schemars(rename = "b")] both: u8,
        }"#;
    assert_eq!(shape(&[("api/lib.rs", lib)], "S"), ["inUse: u8", "mayBe: u8", "in: u8", "b: u8"]);
}

#[test]
fn renames_as_serde_does() {
    macro_rules! agree {
        ($($rule:literal),*) => {$({
            #[derive(serde::Serialize)]
            #[serde(rename_all = $rule)]
            enum Variant { HTTPRoute2b }
            #[derive(serde::Serialize)]
            #[serde(rename_all = $rule)]
            struct Fields { _max_ttl_2b: () }

            assert_eq!(serde_json::json!(Variant::HTTPRoute2b), rename::variant("HTTPRoute2b", Some($rule)));
            let key = rename::field("_max_ttl_2b", Some($rule));
            assert_eq!(serde_json::json!(Fields { _max_ttl_2b: () }), serde_json::json!({ key: null }));
        })*};
    }
    agree!("lowercase", "UPPERCASE", "PascalCase", "camelCase", "snake_case");
    agree!("SCREAMING_SNAKE_CASE", "kebab-case", "SCREAMING-KEBAB-CASE");
}

#[test]
fn keeps_docs_and_stray_markers_with_their_lines() {
    let lib = "//! Module.\n// +stray\n/// First.\n#[doc(hidden)]\n/**\n Block.\n*/\nstruct S {\n  \
        // ordinary\n  #[doc = include_str!(\"a.md\")]\n  // +optional\n  #[serde(alias = \"x\", alias = \"y\")]\n  \
        a: Vec<\n u8>,\n  b: u8,\n}";
    let (index, id) = indexed(&[("api/lib.rs", lib)], "S");
    let lines = |lines: &[DocLine]| -> Vec<String> {
        lines.iter().map(|line| format!("{}:{}", line.line, line.text)).collect()
    };
    let item = &index[id];
    assert_eq!(lines(&item.module_docs.lines), ["1: Module."]);
    assert_eq!(lines(&item.docs.lines), ["3: First.", "5:", "6: Block.", "7:"]);
    assert_eq!(lines(&item.docs.plain), ["2: +stray"]);
    let [a, b] = fields(item) else { panic!("not two fields") };
    assert_eq!((item.line, item.docs.incomplete, a.line, a.docs.incomplete), (8, false, 13, true));
    assert_eq!(lines(&a.docs.plain), ["11: +optional"]);
    assert_eq!(a.attributes.serde.values("alias").collect::<Vec<_>>(), ["x", "y"]);
    assert_eq!((a.type_text.as_str(), b.docs.plain.len()), ("Vec< u8>", 0));
}

#[test]
fn finds_a_type_by_its_schema_id() {
    let lib = "mod v1 { struct A; } mod v2 { struct A<T>(T); #[serde(rename = \"B\")] struct C; }";
    let (_directory, mut tree) = tree(&[("api/lib.rs", lib), ("shared/lib.rs", "struct A;")]);
    let mut builder = IndexBuilder::new(&mut tree);
    let ids = ["api::v1::A", "api::v2::A<api::v1::A>", "api::v2::B", "shared::A", "other::A", "A"];
    let found = ids.map(|id| builder.add_schema_id(id));
    let index = builder.finish();
    let found =
        found.into_iter().flatten().map(|id| format!("{}::{}", index[id].module, index[id].name));
    assert_eq!(found.collect::<Vec<_>>(), ["api::v1::A", "api::v2::A", "api::v2::C", "shared::A"]);
}

#[test]
fn gives_each_root_its_best_public_path() {
    let root =
        |name: &str| format!("/// +groupName=a.dev\n#[derive(JsonSchema)] pub struct {name};");
    let lib = format!(
        "pub mod v1 {{ {} }} pub use v1::A;
         mod inner {{ pub mod deep {{ {} }} {} }} pub mod out {{ pub use crate::inner::deep::*; }}
         pub use inner::C as Renamed;
         pub(crate) mod closed {{ {} }} use closed::*;
         #[cfg(test)] pub mod tests {{ {} }}
         pub mod skipped {{ //! +kubebuilder:skip\n {} }}
         #[kube(group = \"a.dev\", version = \"v1\", kind = \"Kind\", root = \"G\")] pub struct GSpec;",
        root("A"), root("B"), root("C"), root("D"), root("E"), root("F"),
    );
    let (_directory, mut tree) = tree(&[("api/lib.rs", &lib)]);
    let roots = tree.declared().into_iter().filter(|declared| declared.is_root);
    let paths =
        roots.map(|root| format!("{} as {}", root.path, root.public_path.unwrap_or_default()));
    assert_eq!(
        paths.collect::<Vec<_>>(),
        [
            "v1::A as v1::A",
            "inner::deep::B as out::B",
            "inner::C as Renamed",
            "closed::D as ",
            "G as G"
        ]
    );
}

#[test]
fn a_marked_root_may_take_its_group_from_its_module() {
    let lib = "//! +groupName=a.dev
        /// +kubebuilder:object:root=true
        #[derive(JsonSchema)] pub struct A;
        #[derive(JsonSchema)] pub struct ASpec;";
    let (_directory, mut tree) = tree(&[("api/lib.rs", lib)]);
    let roots = tree.declared().into_iter().filter(|declared| declared.is_root);
    assert_eq!(roots.map(|root| root.path).collect::<Vec<_>>(), ["A"]);
}

#[test]
fn finds_declarations_among_any_other_items() {
    let lib = format!(
        "#!/usr/bin/env cargo
        const C: u8 = if true {{ 1 }} else {{ 2 }} + 1; static S: P = P {{}};
        pub(crate) struct A<const N: usize = {{ 1 }}> {{}}
        impl<T> X<{{ 1 }}> for T {{ type Y = u8; }} fn f() -> impl Sized + use<> {{}}
        extern \"C\" {{}} macro_rules! m {{ () => {{ struct Hidden; }} }} m!(); m! {{}}
        use self::{{A as B}}; enum E {{ V = 1 << 2 }} union U {{ a: u8 }} type F = A<{{ 2 }}>;
        {}struct All(B, E, F, Hidden, #[schemars(with = \"{}u8\")] u8) where fn(): Sized;",
        "/// A long comment.\n".repeat(2_000),
        "&".repeat(100_000),
    );
    let expected = ["0: api::A", "1: api::E", "2: api::F", "3: Hidden", "4: ?"];
    assert_eq!(shape(&[("api/lib.rs", &lib)], "All"), expected);
}
