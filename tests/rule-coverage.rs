//! Runs after `make test` and `make e2e`, and reads what the binary reported in them.

mod support;

use support::{Scratch, reported};

#[test]
fn every_rule_was_reported_in_a_test() {
    let listing = Scratch::new().run(&["explain", "--format=json"]).exits(0).json();
    let rules = listing["rules"].as_array().unwrap();
    assert!(rules.len() > 100, "only {} rules are listed", rules.len());
    let ids = rules.iter().map(|rule| rule["id"].as_str().unwrap());
    let untested: Vec<_> = ids.filter(|id| !reported::contains(id)).collect();
    assert!(untested.is_empty(), "no test made the binary report {untested:?}");
}
