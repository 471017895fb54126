//! `validate` against the real server.

mod corner_cases;
mod objects;
pub mod random;
mod strings;

use serde_json::Value;

/// One document a line, so that a finding's line says which it is about.
pub fn stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    documents.into_iter().map(|document| format!("--- {document}\n")).collect()
}

pub fn by_line(findings: Vec<Value>, lines: usize) -> Vec<Vec<Value>> {
    let mut grouped = vec![Vec::new(); lines];
    for finding in findings {
        let line = finding["line"].as_u64().unwrap_or_else(|| panic!("{finding}"));
        assert_eq!(finding["file"], "<stdin>", "{finding}");
        grouped[line as usize - 1].push(finding);
    }
    grouped
}

/// Whether it says that the server refuses the object.
pub fn is_error(finding: &Value) -> bool {
    finding["level"] == "error" && !is_not_checked(finding) && finding["rule"] != "field-not-stored"
}

pub fn is_not_checked(finding: &Value) -> bool {
    finding["rule"].as_str().unwrap().ends_with("not-checked")
}
