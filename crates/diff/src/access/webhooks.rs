//! An admission webhook as the requests that it is called for, and what happens while it is down.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{items, lists, quoted, resource_name, texts};
use crate::change::{Change, changed_keys, quote};
use crate::rules::{WEBHOOK_CHANGED, WEBHOOK_FAILS_CLOSED};

/// Each of these narrows the requests by every term that it has.
const FILTERS: [&str; 3] = ["namespaceSelector", "objectSelector", "matchConditions"];

type Settings = BTreeMap<String, Value>;

pub fn compare(old: &[&Value], new: &[&Value]) -> Vec<Change> {
    let [old, new] = [old, new].map(|configurations| {
        let webhooks = configurations.iter().flat_map(|it| items(&it["webhooks"]));
        webhooks.map(|it| (it["name"].as_str().unwrap_or_default(), it)).collect::<BTreeMap<_, _>>()
    });
    let mut changes = Vec::new();
    for (name, webhook) in &new {
        let fails_closed = webhook["failurePolicy"] != "Ignore";
        for (what, blocks_more) in differences(old.get(name).copied(), webhook) {
            let what = format!("webhook `{name}` {what}");
            changes.push(if fails_closed && blocks_more {
                Change::new(&WEBHOOK_FAILS_CLOSED, what, "while it is down, more requests are refused")
                    .help("keep the operator's own namespace out of its reach, or set `failurePolicy=ignore`")
            } else {
                Change::new(&WEBHOOK_CHANGED, what, "while it is down, no more requests are refused")
            });
        }
    }
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        let what = format!("webhook `{name}` removed");
        changes.push(Change::new(&WEBHOOK_CHANGED, what, "requests no longer go through it"));
    }
    changes
}

/// What changed, and whether more requests then depend on the webhook.
fn differences(old: Option<&Value>, new: &Value) -> Vec<(String, bool)> {
    let Some(old) = old else {
        return vec![(format!("added, for {}", beyond(new, &Value::Null).join("; ")), true)];
    };
    let gained = beyond(new, old).into_iter().map(|it| (format!("is now called for {it}"), true));
    let lost =
        beyond(old, new).into_iter().map(|it| (format!("is no longer called for {it}"), false));
    let (before, after) = (settings(old), settings(new));
    let changed = changed_keys(&before, &after).map(|key| {
        let [from, to] = [&before, &after].map(|side| side.get(key).unwrap_or(&Value::Null));
        let blocks_more = match key.as_str() {
            "failurePolicy" => true,
            "matchPolicy" => to == "Equivalent",
            key => FILTERS.contains(&key) && items(from).any(|term| items(to).all(|it| it != term)),
        };
        (format!("changed `{key}` from {} to {}", quote(from), quote(to)), blocks_more)
    });
    gained.chain(lost).chain(changed).collect()
}

/// All but its name and rules, with the server's defaults, and each filter as a list of terms.
fn settings(webhook: &Value) -> Settings {
    let mut all = Settings::from([
        ("failurePolicy".into(), json!("Fail")),
        ("matchPolicy".into(), json!("Equivalent")),
        ("reinvocationPolicy".into(), json!("Never")),
        ("timeoutSeconds".into(), json!(10)),
    ]);
    let given = webhook.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    all.extend(given.map(|(key, value)| (key.clone(), value.clone())));
    all.remove("rules");
    if let Some(Value::Object(client)) = all.get_mut("clientConfig") {
        client.remove("caBundle");
        if let Some(Value::Object(service)) = client.get_mut("service") {
            service.entry("port").or_insert(443.into());
        }
    }
    for key in FILTERS {
        let filter = &webhook[key];
        let labels = filter["matchLabels"].as_object().into_iter().flatten();
        let mut terms: Vec<_> = labels
            .map(|(key, value)| json!({"key": key, "operator": "In", "values": [value]}))
            .collect();
        terms.extend(items(&filter["matchExpressions"]).cloned());
        terms.extend(items(filter).map(|condition| condition["expression"].clone()));
        terms.sort_by_cached_key(Value::to_string);
        all.insert(key.into(), terms.into());
    }
    all
}

/// The requests that `webhook` is called for and `other` is not, by resource.
fn beyond(webhook: &Value, other: &Value) -> Vec<String> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for rule in items(&webhook["rules"]) {
        let (versions, resources) = (texts(&rule["apiVersions"]), texts(&rule["resources"]));
        let groups = texts(&rule["apiGroups"]);
        for (group, version) in groups.flat_map(|group| versions.clone().map(move |it| (group, it)))
        {
            for resource in resources.clone() {
                let matches = |other: &Value, operation: &str| {
                    lists(&other["apiGroups"], group)
                        && lists(&other["apiVersions"], version)
                        && lists(&other["operations"], operation)
                        && texts(&other["resources"]).any(|own| covers(own, resource))
                        && ["*", scope(rule)].contains(&scope(other))
                };
                let is_new = |it: &&str| !items(&other["rules"]).any(|other| matches(other, it));
                for operation in texts(&rule["operations"]).filter(is_new) {
                    found
                        .entry((group, resource, version, scope(rule)))
                        .or_default()
                        .insert(operation);
                }
            }
        }
    }
    let words = |((group, resource, version, scope), operations)| {
        let scope = if scope == "*" { String::new() } else { format!(", of scope `{scope}`") };
        format!("{} of {} `{version}`{scope}", quoted(&operations), resource_name(group, resource))
    };
    found.into_iter().map(words).collect()
}

fn scope(rule: &Value) -> &str {
    rule["scope"].as_str().unwrap_or("*")
}

/// Unlike in a role, `*` stands for no subresource here, and `*/*` for everything.
fn covers(pattern: &str, resource: &str) -> bool {
    let [pattern, resource] = [pattern, resource].map(|it| it.split_once('/').unwrap_or((it, "")));
    ["*", resource.0].contains(&pattern.0) && ["*", resource.1].contains(&pattern.1)
}
