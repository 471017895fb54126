//! Reads the CRDs of a chart template that only wraps them in `{{ if }}`.

use std::sync::LazyLock;

use crdsmith_core::path::FieldPath;
use regex::Regex;

/// The plain text of such a template.
pub struct Switched {
    /// The chart values that all have to be on.
    pub switches: Vec<FieldPath>,
    /// With every line where it was.
    pub text: String,
}

/// `{{`, as a template spells it.
const BRACES: &str = r#"{{ "{{" }}"#;

static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"\s|#[^\n]*\n|---|\{\{-? */\*.*?\*/ *-?\}\}|\{\{-? *if [^{}]*\}\}";
    let end = r"\s|\{\{-? *end *-?\}\}";
    Regex::new(&format!(r"(?s)^((?:{start})*)(.*?)((?:{end})*)$")).expect("the pattern is valid")
});

static CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{-? *if (?:and )?([^{}]*?) *-?\}\}").expect("the pattern is valid")
});

/// `.Values.a.b`, `index .Values "a" "b"` or `(index .Values "a").b`.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\(?index )?\$?\.Values((?:\.\w+| "[^"\\]*"|\))+)"#)
        .expect("the pattern is valid")
});

static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\.(\w+)|"([^"]*)""#).expect("the pattern is valid"));

impl Switched {
    /// `None` if the template does anything else.
    pub fn read(template: &str) -> Option<Self> {
        let (_, [start, body, end]) = TEMPLATE.captures(template)?.extract();
        let conditions: Vec<_> =
            CONDITION.captures_iter(start).map(|it| it.extract::<1>().1[0]).collect();
        let is_plain =
            |condition: &&str| VALUE.replace_all(condition, "").trim_matches([' ', '(']).is_empty();
        if body.replace(BRACES, "").contains("{{")
            || conditions.len() != end.matches("end").count()
            || !conditions.iter().all(is_plain)
        {
            return None;
        }
        let switch = |value: regex::Captures| {
            let keys = KEY.captures_iter(&value[1]).map(|key| key.extract::<1>().1[0]);
            keys.fold(FieldPath::root(), |path, key| path.key(key))
        };
        let switches =
            conditions.iter().flat_map(|it| VALUE.captures_iter(it)).map(switch).collect();
        let blank_lines = "\n".repeat(start.matches('\n').count());
        Some(Self { switches, text: format!("{blank_lines}{}\n", body.replace(BRACES, "{{")) })
    }
}

#[cfg(test)]
mod tests {
    use super::Switched;

    fn switches(start: &str, end: &str) -> Option<Vec<String>> {
        let read = Switched::read(&format!("{start}\n---\na: x{{{{ \"{{{{\" }}}}y\n{end}"))?;
        assert_eq!(read.text.trim_start(), "a: x{{y\n");
        Some(read.switches.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn reads_switches_and_nothing_else() {
        let one = "{{- end -}}\n";
        assert_eq!(switches("{{- /* A\nb */ -}}", "").unwrap(), [""; 0]);
        assert_eq!(switches("{{- if .Values.a.b -}}", one).unwrap(), ["a.b"]);
        assert_eq!(switches("{{ if and .Values.a .Values.b }}", one).unwrap(), ["a", "b"]);
        let nested = "{{- if (index .Values \"a\").on }}\n{{- if index .Values \"b\" \"c\" }}";
        assert_eq!(switches(nested, &one.repeat(2)).unwrap(), ["a.on", "b.c"]);
        for other in ["{{ if or .Values.a .Values.b }}", "{{ if not .Values.a }}", "{{ range .A }}"]
        {
            assert_eq!(switches(other, one), None, "{other}");
        }
        assert_eq!(switches("{{ if .Values.a }}", ""), None);
    }
}
