//! The API server's validation of an admission webhook, field by field.

use crdsmith_core::apiserver::go::names;
use crdsmith_core::apiserver::{cel, lint};
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::{ServiceReference, WebhookClientConfig};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::did_you_mean;

use super::rules::{MARKER_REFUSED, VERB_UNKNOWN};
use super::webhook_model::{ClientConfig, Condition, Rule, Selector, Service, Webhook};

pub const OPERATIONS: [&str; 5] = ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"];

const REVIEWS: &str = "admissionReviewVersions";
const MOST_CONDITIONS: usize = 64;

/// `earlier` are the other webhooks of its configuration. What controller-gen refuses too, such as
/// a wrong `sideEffects`, is an error of the marker and does not get here.
pub fn of(webhook: &Webhook, earlier: &[Webhook], kube: KubeVersion) -> Vec<Finding> {
    let mut found = Refusals::default();
    let name = &webhook.name;
    if name.split('.').count() < 3 || names::dns_subdomain(name).is_err() {
        found.add(
            "name",
            "it is not a domain of three or more parts",
            "use one like `vwidget.example.com`",
        );
    }
    if earlier.iter().any(|other| other.name == *name) {
        found.add("name", "another webhook has it", "rename one");
    }
    found.one_of("failurePolicy", &webhook.failure_policy, &["Fail", "Ignore"]);
    found.one_of("matchPolicy", &webhook.match_policy, &["Exact", "Equivalent"]);
    found.one_of("reinvocationPolicy", &webhook.reinvocation_policy, &["Never", "IfNeeded"]);
    webhook.rules.iter().for_each(|rule| found.rule(rule));
    webhook.namespace_selector.iter().for_each(|it| found.selector("namespaceSelector", it));
    webhook.object_selector.iter().for_each(|it| found.selector("objectSelector", it));
    found.conditions(&webhook.match_conditions, kube);

    let (root, reviews) = (FieldPath::root(), &webhook.admission_review_versions);
    let mut shared =
        lint::client_refusals(&client(&webhook.client_config), &root.key("clientConfig"));
    shared.extend(lint::review_version_refusals(reviews, &root, REVIEWS));
    for Finding { path, message, help, .. } in shared {
        let help = help.unwrap_or_else(|| "correct the marker".to_owned());
        found.add(path.as_ref().and_then(FieldPath::last_key).unwrap_or(REVIEWS), &message, &help);
    }
    found.0
}

fn client(ClientConfig { url, service, ca_bundle }: &ClientConfig) -> WebhookClientConfig {
    let service = service.clone().map(|Service { name, namespace, path, port }| ServiceReference {
        name,
        namespace,
        path,
        port,
        ..ServiceReference::default()
    });
    let (url, ca_bundle) = (url.clone(), Some(ca_bundle.clone()));
    WebhookClientConfig { url, service, ca_bundle, ..WebhookClientConfig::default() }
}

#[derive(Default)]
struct Refusals(Vec<Finding>);

impl Refusals {
    fn add(&mut self, field: &str, why: &str, help: &str) {
        let message = format!("the server refuses this webhook's `{field}`: {why}");
        self.0.push(Finding::new(&MARKER_REFUSED, message).help(help));
    }

    fn one_of(&mut self, field: &str, value: &Option<String>, known: &[&str]) {
        if let Some(value) = value.as_deref().filter(|value| !known.contains(value)) {
            self.add(field, &format!("it is `{value}`"), &format!("use {}", known.join(" or ")));
        }
    }

    fn name(&mut self, field: &str, text: &str, check: names::Check) {
        if let Err(fault) = check(text) {
            self.add(field, &format!("`{text}` {fault}"), "correct it in the marker's `patch`");
        }
    }

    /// The fields have the names of the marker's arguments.
    fn rule(&mut self, rule: &Rule) {
        let lists = [
            ("verbs", &rule.operations, "list some, as in `verbs=create;update`"),
            ("groups", &rule.api_groups, "the core group is `groups=\"\"`"),
            ("versions", &rule.api_versions, "list some, as in `versions=v1`"),
            ("resources", &rule.resources, "list some, as in `resources=pods`"),
        ];
        for (field, list, help) in lists {
            let may_be_blank = matches!(field, "groups" | "verbs");
            if list.is_empty() || (!may_be_blank && list.iter().any(String::is_empty)) {
                self.add(field, "it is empty, or has an empty item", help);
            }
            if field != "resources" && list.len() > 1 && list.iter().any(|item| item == "*") {
                self.add(field, "it has `*` beside another item", "keep only `*`, or remove it");
            }
        }
        if let Some((wildcard, other)) = overlap(&rule.resources) {
            self.add(
                "resources",
                &format!("`{wildcard}` covers `{other}`"),
                "remove one of the two",
            );
        }
        self.one_of("scope", &rule.scope, &["Cluster", "Namespaced", "*"]);
        for verb in rule.operations.iter().filter(|verb| !OPERATIONS.contains(&verb.as_str())) {
            let help = did_you_mean(verb, OPERATIONS)
                .unwrap_or("use create, update, delete or connect".into());
            let message = format!("a webhook cannot intercept `{verb}`");
            self.0.push(Finding::new(&VERB_UNKNOWN, message).help(help));
        }
    }

    fn selector(&mut self, field: &str, selector: &Selector) {
        for (key, value) in &selector.match_labels {
            self.name(field, key, names::qualified_name);
            self.name(field, value, names::label_value);
        }
        for requirement in &selector.match_expressions {
            let (operator, values) = (requirement.operator.as_str(), &requirement.values);
            self.name(field, &requirement.key, names::qualified_name);
            values.iter().for_each(|value| self.name(field, value, names::label_value));
            let (why, help) = match (operator, values.is_empty()) {
                ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => continue,
                ("In" | "NotIn", true) => {
                    ("has no `values`", "add some, or use Exists or DoesNotExist")
                }
                ("Exists" | "DoesNotExist", false) => {
                    ("has `values`", "remove them, or use In or NotIn")
                }
                _ => ("is not known", "use In, NotIn, Exists or DoesNotExist"),
            };
            self.add(field, &format!("the operator `{operator}` {why}"), help);
        }
    }

    fn conditions(&mut self, conditions: &[Condition], kube: KubeVersion) {
        const FIELD: &str = "matchConditions";
        if conditions.len() > MOST_CONDITIONS {
            self.add(
                FIELD,
                &format!("there are more than {MOST_CONDITIONS}"),
                "join some with `&&`",
            );
        }
        for (index, Condition { name, expression }) in conditions.iter().enumerate() {
            self.name(FIELD, name, names::qualified_name);
            if conditions[..index].iter().any(|other| other.name == *name) {
                self.add(FIELD, &format!("two are named `{name}`"), "rename one");
            }
            self.0.extend(cel::match_condition_fault(expression, kube).map(|fault| {
                if fault.rule == &cel::rules::NOT_CHECKED {
                    return fault;
                }
                let message =
                    format!("the server refuses the match condition `{name}`, {}", fault.message);
                Finding { rule: &MARKER_REFUSED, level: MARKER_REFUSED.level, message, ..fault }
            }));
        }
    }
}

/// A wildcard, and a resource that the server does not allow beside it. Order matters to the
/// server: it takes `pods;*`, and refuses `*;pods`.
fn overlap(resources: &[String]) -> Option<(&String, &String)> {
    let find = |wanted: &str| resources.iter().position(|it| it == wanted);
    if let Some(all) = find("*/*").filter(|_| resources.len() > 1) {
        return Some((&resources[all], &resources[usize::from(all == 0)]));
    }
    let last_whole = resources.iter().rfind(|it| !it.is_empty() && !it.contains('/'));
    if let Some((any, last)) = find("*").zip(last_whole.filter(|it| *it != "*")) {
        return Some((&resources[any], last));
    }
    resources.iter().enumerate().find_map(|(index, resource)| {
        let (plural, subresource) = resource.split_once('/')?;
        let wildcards = [format!("{plural}/*"), format!("*/{subresource}")];
        Some((resources[..index].iter().find(|it| wildcards.contains(it))?, resource))
    })
}
