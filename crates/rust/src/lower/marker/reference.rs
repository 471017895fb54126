//! Keeps the tables of docs/reference/markers.md in step with the definitions.

use std::fmt::Write;

use super::table::{DEFINITIONS, Definition, Kind, Syntax, Target};

const START: &str = "<!-- The rest is generated: UPDATE_GOLDEN=1 cargo test --lib marker -->\n";

fn kind(kind: Kind) -> String {
    let name = match kind {
        Kind::Choice(choices) => {
            return format!("`{}`", choices.join("` / `")).replace("``", "`\"\"`");
        }
        Kind::Bool => "boolean",
        Kind::Count => "count",
        Kind::Number => "number",
        Kind::Text => "string",
        Kind::Texts => "strings",
        Kind::Any => "value",
        Kind::Values => "values",
        Kind::Json => "JSON",
        Kind::JsonObject => "JSON object",
        Kind::JsonString => "JSON string",
    };
    name.to_owned()
}

fn arguments(syntax: Syntax) -> String {
    match syntax {
        Syntax::Flag => "none".to_owned(),
        Syntax::One(one) => kind(one),
        Syntax::Named(named) => {
            let described = named.iter().map(|argument| {
                let bold = if argument.required { "**" } else { "" };
                format!("{bold}{}{bold} ({})", argument.name, kind(argument.kind))
            });
            described.collect::<Vec<_>>().join(", ")
        }
    }
}

fn heading(definition: &Definition) -> &'static str {
    match definition.targets {
        [Target::Kind] | [Target::Kind, Target::Module] => "On the kind",
        [Target::Type] => "On a type",
        [Target::Field, Target::Type] => "On a field or a type",
        _ => "On a field",
    }
}

fn tables() -> String {
    let mut text = String::new();
    for section in DEFINITIONS.chunk_by(|a, b| heading(a) == heading(b)) {
        let header = "| Marker | Arguments | Effect |\n|---|---|---|";
        writeln!(text, "\n## {}\n\n{header}", heading(&section[0])).unwrap();
        for definition in section {
            let (example, arguments) = (definition.example(), arguments(definition.syntax));
            let (open, close) = if example.contains('`') { ("`` ", " ``") } else { ("`", "`") };
            let summary = definition.summary;
            writeln!(text, "| {open}+{example}{close} | {arguments} | {summary} |").unwrap();
        }
    }
    text
}

#[test]
fn the_reference_is_current() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/markers.md");
    let page = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    let (prose, _) = page.split_once(START).unwrap();
    let fresh = format!("{prose}{START}{}", tables());
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        return std::fs::write(file, fresh).unwrap();
    }
    pretty_assertions::assert_eq!(page, fresh, "run with UPDATE_GOLDEN=1 to refresh {file}");
}
