//! Markers: the lines of a doc comment that start with `+`.

#[cfg(test)]
mod reference;
mod syntax;
mod table;

use crdsmith_core::wording::closest;
use serde_json::Value;

pub use self::syntax::{drop_zero_fractions, named_arguments};
pub use self::table::{Argument, Definition, Effect, Fits, Kind, Target, may, needs};
use self::table::{DEFINITIONS, ITEMS_PREFIX, OTHER_GENERATORS, Syntax, VALIDATION_PREFIX};
use super::report::Fault;
use super::rules::{MARKER_INVALID, MARKER_UNKNOWN, MARKER_WITHOUT_PLUS};

#[derive(Clone, Debug)]
pub struct Marker {
    pub definition: &'static Definition,
    /// It was written with `items:`, and is about a list's items.
    pub on_items: bool,
    /// `true` for a marker without arguments, and an object for one with named arguments.
    pub value: Value,
    pub line: Option<usize>,
}

impl Marker {
    pub fn effect(&self) -> Effect {
        self.definition.effect
    }

    pub fn sets(&self, keyword: &str) -> bool {
        matches!(self.effect(), Effect::Keyword(own, _) if own == keyword)
    }

    /// Its name as messages show it.
    pub fn label(&self) -> String {
        let name = self.definition.name;
        match name.strip_prefix(VALIDATION_PREFIX) {
            Some(short) if self.on_items => format!("`+{ITEMS_PREFIX}{short}`"),
            _ => format!("`+{name}`"),
        }
    }

    /// The value of a marker that takes one string.
    pub fn text(&self) -> &str {
        self.value.as_str().unwrap_or_default()
    }

    /// A named string argument, unless it is absent or empty.
    pub fn argument(&self, name: &str) -> Option<String> {
        self.value[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Reads what follows the `+`. Another tool's marker gives `None`.
pub fn parse(text: &str) -> Result<Option<Marker>, Fault> {
    let (head, arguments) = match text.split_once('=') {
        Some((head, arguments)) => (head, Some(arguments)),
        None => (text, None),
    };
    let (parent, last) = head.rsplit_once(':').unwrap_or((head, ""));
    let (definition, on_items, arguments) = match (find(head), find(parent)) {
        (Some((definition, on_items)), _) => (definition, on_items, arguments.map(str::to_owned)),
        // `+kubebuilder:default:=1` is an old spelling that Go still reads.
        (_, Some((definition, on_items))) if last.is_empty() => {
            (definition, on_items, arguments.map(str::to_owned))
        }
        (_, Some((definition, on_items))) if matches!(definition.syntax, Syntax::Named(_)) => {
            (definition, on_items, Some(text[parent.len() + 1..].to_owned()))
        }
        _ => return unknown(head, parent).map_or(Ok(None), Err),
    };
    let mut marker = Marker { definition, on_items, value: Value::Null, line: None };
    marker.value = syntax::arguments(definition.syntax, arguments.as_deref()).map_err(|why| {
        Fault::new(&MARKER_INVALID, format!("{} {why}", marker.label()))
            .help(format!("write it like this: +{}", definition.example()))
    })?;
    Ok(Some(marker))
}

/// The fault of a line of prose that lacks only the `+` of a marker.
pub fn without_plus(line: &str) -> Option<Fault> {
    let name = &line[..line.find([' ', '=']).unwrap_or(line.len())];
    let (has_value, is_alone) = (line[name.len()..].starts_with('='), name == line);
    // `optional` and `default=5` are everyday prose, unlike `listType=map`.
    let is_jargon = name.trim_end_matches(':').contains(':')
        || (has_value && name.contains(char::is_uppercase));
    let is_shaped = is_jargon && (has_value || is_alone);
    if !is_shaped {
        return None;
    }
    let is_marker = match parse(line) {
        Ok(marker) => marker.is_some(),
        Err(fault) => {
            has_value && (fault.rule == &MARKER_INVALID || name.starts_with("kubebuilder:"))
        }
    };
    is_marker.then(|| {
        Fault::new(&MARKER_WITHOUT_PLUS, format!("`{name}` has no `+`, so it is read as prose"))
            .help("start the line with `+`, or put it in backticks")
    })
}

fn find(name: &str) -> Option<(&'static Definition, bool)> {
    let found = match name.strip_prefix(ITEMS_PREFIX) {
        Some(short) => DEFINITIONS.iter().find(|known| known.name_for_items() == Some(short)),
        None => DEFINITIONS.iter().find(|known| known.name == name),
    };
    found.map(|definition| (definition, name.starts_with(ITEMS_PREFIX)))
}

/// The error for a name that was meant for this tool, and nothing for any other.
fn unknown(head: &str, parent: &str) -> Option<Fault> {
    let name = head.split_whitespace().next()?;
    let within = |family: &&str| name.strip_prefix(family).is_some_and(is_name_end);
    if OTHER_GENERATORS.iter().any(within) {
        return None;
    }
    let for_items = DEFINITIONS.iter().filter_map(Definition::name_for_items);
    let names: Vec<String> = (DEFINITIONS.iter().map(|known| known.name.to_owned()))
        .chain(for_items.map(|short| format!("{ITEMS_PREFIX}{short}")))
        .collect();
    let names = || names.iter().map(String::as_str);
    let family = name.split(':').next().unwrap_or(name);
    let is_ours = name.contains(':') && closest(family, ["kubebuilder", "crdsmith"]).is_some();
    // `+ optional extras` is a list item, and `+k8s:optionalOldSelf` is another generator's.
    let is_prose = head.starts_with(' ') && head.split_whitespace().count() > 1;
    let is_slip = |known: &&str| strsim::osa_distance(&fold(name), &fold(known)) <= 2;
    let near = closest(name, names()).filter(|known| is_ours || is_slip(known));
    let unprefixed = || names().find(|known| known.ends_with(&format!(":{name}")));
    let hint = match is_ours {
        true => near.or_else(|| closest(parent, names())).or_else(|| same_ending(name, names())),
        false if is_prose => None,
        false => near.or_else(|| unprefixed().filter(|_| name.starts_with("validation:"))),
    };
    let help = match hint {
        Some(known) if known == name => format!("write `+{known}` with no space in or after it"),
        Some(known) => format!("did you mean `+{known}`?"),
        None if is_ours => "docs/reference/markers.md lists every marker".to_owned(),
        None => return None,
    };
    Some(Fault::new(&MARKER_UNKNOWN, format!("`+{}` is not a marker", head.trim_end())).help(help))
}

fn is_name_end(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(':')
}

fn fold(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// Finds `kubebuilder:default` for `kubebuilder:validation:Default`.
fn same_ending<'a>(name: &str, mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let ending = |name: &str| fold(name.rsplit(':').next().unwrap_or(name));
    names.find(|known| ending(known) == ending(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_arguments_as_go_does() {
        for (text, value) in [
            ("kubebuilder:validation:Minimum:=-1.0", json!(-1)),
            ("kubebuilder:validation:Maximum=1e3", json!(1000)),
            ("kubebuilder:validation:Pattern=`^a{1,2}\\d$`", json!("^a{1,2}\\d$")),
            (r#"kubebuilder:validation:Pattern="\\d\t\u00e9\x41\101""#, json!("\\d\téAA")),
            (
                r#"kubebuilder:validation:Enum=a b; "";1;true;"2";"#,
                json!(["a b", "", 1, true, "2"]),
            ),
            ("kubebuilder:validation:items:Enum={a,b}", json!(["a", "b"])),
            ("kubebuilder:default={}", json!({})),
            ("kubebuilder:default=a;b", json!(["a", "b"])),
            ("kubebuilder:default={a,1}", json!(["a", "1"])),
            ("kubebuilder:default=10Gi", json!("10Gi")),
            (r#"kubebuilder:default={{a: 1, "b c": {x}}}"#, json!([{"a": 1, "b c": ["x"]}])),
            (r#"default={"a": [1.0]}"#, json!({"a": [1]})),
            (
                "kubebuilder:resource:shortName=a;b,scope=Cluster",
                json!({"shortName": ["a", "b"], "scope": "Cluster"}),
            ),
            (
                r#"kubebuilder:validation:XValidation:rule=self == "a,b", message="no""#,
                json!({"rule": r#"self == "a,b""#, "message": "no"}),
            ),
            ("kubebuilder:deprecatedversion", json!({})),
        ] {
            assert_eq!(parse(text).unwrap().unwrap().value, value, "{text}");
        }
    }

    #[test]
    fn other_tools_markers_pass() {
        for text in [
            "",
            "genclient",
            "groupGoName=Example",
            "enum",
            "1 for this",
            " optional extras cost more",
            "patchMergeKey=name",
            "featureGate=Foo",
            "k8s:deepcopy-gen=package",
            "k8s:minimum=1",
            "operator-sdk:csv:customresourcedefinitions:type=spec",
            "kubebuilder:object:root=true",
            "kubebuilder:rbac:groups=apps,verbs=get",
        ] {
            assert!(parse(text).unwrap().is_none(), "{text}");
        }
    }

    #[test]
    fn slips_get_a_hint() {
        for (text, hint) in [
            ("optinal", "`+optional`"),
            ("listtype=map", "`+listType`"),
            (" listType=map", "no space"),
            ("listType = map", "no space"),
            ("kubebuidler:validation:Minimum=1", "`+kubebuilder:validation:Minimum`"),
            ("kubebuilder:validation:minimum=1", "`+kubebuilder:validation:Minimum`"),
            ("kubebuilder:validation:Default=1", "`+kubebuilder:default`"),
            ("kubebuilder:printcolum:name=a", "`+kubebuilder:printcolumn`"),
            ("validation:MaxLength=1", "`+kubebuilder:validation:MaxLength`"),
            ("crdsmith:nothing", "docs/reference/markers.md"),
        ] {
            let fault = parse(text).unwrap_err();
            assert_eq!(fault.rule, &MARKER_UNKNOWN, "{text}");
            assert!(fault.help.contains(hint), "{text}: {}", fault.help);
        }
    }

    #[test]
    fn a_missing_plus_is_told_from_prose() {
        for text in [
            "kubebuilder:validation:Required",
            "kubebuilder:default:=1",
            "kubebuilder:validation:minimum=1",
            "kubebuilder:validation:XValidation:rule=\"self > 1\"",
            "listType=map",
            "k8s:immutable",
        ] {
            assert!(without_plus(text).is_some(), "{text}");
        }
        for text in [
            "",
            "optional",
            "default=5",
            "default:",
            "default:=5",
            "Default=5",
            "Note: a=b",
            "maxSurge=1",
            "https://example.com/?a=b",
            "kubebuilder:validation:Enum is not used here",
            "`listType=map`",
        ] {
            assert!(without_plus(text).is_none(), "{text}");
        }
    }

    #[test]
    fn every_example_reads() {
        for definition in DEFINITIONS {
            let marker = parse(&definition.example()).unwrap().unwrap();
            assert_eq!(marker.definition.name, definition.name);
        }
    }

    #[test]
    fn no_text_panics() {
        let pieces =
            ["{", "}", ",", ";", ":", "=", "\"", "`", "\\", "u", "é", "1", "-", " ", "rule"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..3000 {
            let name = DEFINITIONS[random.usize(..DEFINITIONS.len())].name;
            let tail: String =
                (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Ok(Some(marker)) = parse(&format!("{name}={tail}")) {
                assert_eq!(marker.definition.name, name);
            }
        }
        assert!(parse(&format!("kubebuilder:default={}", "{".repeat(100_000))).is_err());
    }
}
