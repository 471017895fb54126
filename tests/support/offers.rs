//! The waivers that `diff` offers in each format, and what each of them accepts.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use super::Scratch;

/// Every waiver in a report, as a user would copy it.
pub fn offered(report: &str, format: &str) -> Vec<Value> {
    let all = |pattern: &str| -> Vec<String> {
        Regex::new(pattern).unwrap().captures_iter(report).map(|it| it[1].to_owned()).collect()
    };
    let parse = |text: &str| serde_yaml::from_str::<Value>(text).expect(text);
    match format {
        "json" => {
            let report: Value = serde_json::from_str(report).unwrap();
            let findings = report["findings"].as_array().unwrap().iter();
            findings.filter_map(|finding| finding.get("waiver").cloned()).collect()
        }
        "html" => {
            let tag = Regex::new("<[^>]*>").unwrap();
            let entry = |block: &String| {
                parse(&tag.replace_all(block, "").replace("&quot;", "\""))["waivers"][0].take()
            };
            all(r"(?s)<pre>(<span>waivers:.*?)</pre>").iter().map(entry).collect()
        }
        _ => all(r"(\{rule: .*?reason: WHY\})").iter().map(|line| parse(line)).collect(),
    }
}

/// Puts all these waivers in the config, and gives for each the findings that it accepts. `args`
/// name the sides. Of two waivers that accept one finding, the first has it, so both orders are run.
pub fn accepted(scratch: &Scratch, args: &[&str], waivers: &[Value]) -> Vec<Vec<Value>> {
    let mut entries = waivers.to_vec();
    for (index, entry) in entries.iter_mut().enumerate() {
        entry["reason"] = index.to_string().into();
    }
    let mut run = || {
        entries.reverse();
        scratch.write("crdsmith.yaml", json!({"version": 1, "waivers": entries}).to_string());
        scratch.run(&[&["diff", "--format", "json"], args].concat()).findings()
    };
    let findings = run();
    assert!(findings == run(), "two waivers accept the same finding");
    std::fs::remove_file(scratch.path("crdsmith.yaml")).unwrap();
    let open: BTreeSet<_> = (findings.iter().filter(|it| it["level"] != "info"))
        .map(|it| it["message"].to_string())
        .collect();
    assert!(open.is_empty(), "with every waiver, these remain: {open:#?}");
    let of = |index: usize| {
        let reason = index.to_string();
        findings.iter().filter(|it| it["waived"] == reason.as_str()).cloned().collect()
    };
    (0..waivers.len()).map(of).collect()
}
