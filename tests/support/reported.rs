//! A record of the rules that the binary has reported in any test, for `make rule-coverage`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// It has an empty file for each rule. `make test` starts it anew.
fn directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("reported-rules")
}

/// Notes the rule of each finding in a command's text, JSON or GitHub output.
pub fn record(output: &str) {
    static FINDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:(?:error|warning|info)\[|"rule": "|title=)([a-z0-9-]+)[\]":]"#).unwrap()
    });
    let ids: BTreeSet<_> =
        FINDING.captures_iter(output).map(|found| found.extract::<1>().1).collect();
    for [id] in ids {
        fs::create_dir_all(directory()).unwrap();
        fs::write(directory().join(id), "").unwrap();
    }
}

pub fn contains(id: &str) -> bool {
    directory().join(id).exists()
}
