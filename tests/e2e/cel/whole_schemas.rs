//! The cases that the CLI suite pins, put to the real server.

use serde_json::Value;

use super::cases::{self, Case};
use super::oracle::{self, Stored};
use super::sample;
use crate::server::{Response, Server, collection_path};

fn without_rules(mut value: Value) -> Value {
    match &mut value {
        Value::Object(fields) => {
            fields.remove("x-kubernetes-validations");
            fields.values_mut().for_each(|field| *field = without_rules(field.take()));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| *item = without_rules(item.take())),
        _ => {}
    }
    value
}

fn ask(case: &Case) -> Response {
    let (server, crd) = (Server::shared(), case.crd());
    let Some(new) = &case.new else { return oracle::dry_run(&crd) };
    let stored = case.old.clone().map(|old| Stored::new(&without_rules(crd.clone()), &[old]));
    server.install_crd(&crd);
    match stored {
        Some(stored) => stored.try_update(0, new),
        None => server.post(&collection_path(&crd, "v1", ""), &sample::object(&crd, "s0", new)),
    }
}

#[test]
fn the_server_finds_what_the_cases_say() {
    let mut faults = Vec::new();
    for case in cases::all(sample::release()) {
        let response = ask(&case);
        let mut errors: Vec<_> =
            oracle::causes(&response).into_iter().map(|(_, why)| why).collect();
        errors.retain(|why| !why.starts_with("Forbidden: contributed to"));
        let mut warnings = response.warnings.clone();
        for [rule, _, words] in case.finds.iter().filter(|[rule, ..]| rule != "cel-not-checked") {
            let said = if rule == "cel-rule-forgiven" { &mut warnings } else { &mut errors };
            // Only the messages of rules are the same words.
            let is_it = |why: &String| !rule.starts_with("cel-rule-") || why.contains(words);
            match said.iter().position(is_it) {
                Some(position) => _ = said.remove(position),
                None => faults.push(format!("{}: no {rule} with `{words}`", case.name)),
            }
        }
        faults.extend(errors.iter().chain(&warnings).map(|why| format!("{}: {why}", case.name)));
    }
    super::assert_none(&faults);
}
