//! `+kubebuilder:webhook` and `+kubebuilder:webhookconfiguration` markers, as configurations.

use crdsmith_core::apiserver::go::names;
use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_rust::lower::marker::Kind::{Bool, Count, Text, Texts};
use crdsmith_rust::lower::marker::{may, needs};
use serde::Deserialize;
use serde_json::{Value, json};

use super::PLACEHOLDER_NAMESPACE;
use super::marker::{Line, Marker, Syntax, WEBHOOK, WEBHOOK_CONFIGURATION};
use super::resources::Resources;
use super::rules::MARKER_REFUSED;
use super::webhook_model::{ClientConfig, Rule, Service, Webhook};
use super::webhook_refusals::{self, OPERATIONS};

pub const KINDS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

const WEBHOOK_SYNTAX: Syntax = Syntax {
    name: WEBHOOK,
    arguments: &[
        needs("name", Text),
        needs("mutating", Bool),
        needs("groups", Texts),
        needs("versions", Texts),
        needs("resources", Texts),
        needs("verbs", Texts),
        needs("failurePolicy", Text),
        needs("admissionReviewVersions", Texts),
        may("sideEffects", Text),
        may("path", Text),
        may("url", Text),
        may("serviceName", Text),
        may("serviceNamespace", Text),
        may("servicePort", Count),
        may("matchPolicy", Text),
        may("reinvocationPolicy", Text),
        may("timeoutSeconds", Count),
        may("webhookVersions", Texts),
        may("patch", Text),
    ],
    sample: "name=vwidget.example.com,mutating=false,path=/validate,groups=example.com,\
             versions=v1,resources=widgets,verbs=create;update,failurePolicy=fail,\
             sideEffects=None,admissionReviewVersions=v1",
};

const CONFIGURATION_SYNTAX: Syntax = Syntax {
    name: WEBHOOK_CONFIGURATION,
    arguments: &[needs("mutating", Bool), may("name", Text)],
    sample: "mutating=true,name=widget-defaults",
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Arguments {
    name: String,
    mutating: bool,
    groups: Vec<String>,
    versions: Vec<String>,
    resources: Vec<String>,
    verbs: Vec<String>,
    failure_policy: String,
    admission_review_versions: Vec<String>,
    side_effects: String,
    path: String,
    url: String,
    service_name: String,
    service_namespace: String,
    service_port: Option<i32>,
    match_policy: String,
    reinvocation_policy: String,
    timeout_seconds: i32,
    webhook_versions: Vec<String>,
    patch: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    mutating: bool,
    name: String,
}

/// The mutating configuration and then the validating one, each if it has a webhook.
pub fn build(
    lines: &[Line],
    resources: &Resources,
    kube: KubeVersion,
    findings: &mut Vec<Finding>,
) -> Vec<Value> {
    let markers = WEBHOOK_SYNTAX.parse::<Arguments>(lines, findings);
    let configurations = CONFIGURATION_SYNTAX.parse(lines, findings);
    let mut objects = Vec::new();
    for (kind, mutating) in KINDS.into_iter().zip([true, false]) {
        let mut webhooks = Vec::new();
        for Marker { line, value } in markers.iter().filter(|it| it.value.mutating == mutating) {
            match value.webhook() {
                Ok(webhook) => {
                    findings.extend(check(line, &webhook, &webhooks, resources, kube));
                    webhooks.push(webhook);
                }
                Err(why) => findings
                    .push(line.invalid(&why).help("docs/reference/rbac.md lists its arguments")),
            }
        }
        webhooks.sort_by(|a, b| a.name.cmp(&b.name));
        let name = configuration_name(&configurations, mutating, findings);
        objects.extend((!webhooks.is_empty()).then(|| {
            json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "webhooks": webhooks})
        }));
    }
    objects
}

fn configuration_name(
    markers: &[Marker<Configuration>],
    mutating: bool,
    findings: &mut Vec<Finding>,
) -> String {
    let mut named =
        markers.iter().filter(|it| it.value.mutating == mutating && !it.value.name.is_empty());
    let Some(Marker { line, value: Configuration { name, .. } }) = named.next() else {
        return format!(
            "{}-webhook-configuration",
            if mutating { "mutating" } else { "validating" }
        );
    };
    for other in named.filter(|other| other.value.name != *name) {
        let why = format!("renames what {}:{} calls `{name}`", line.file.display(), line.number);
        findings
            .push(other.line.invalid(&why).help("keep one, or give each package its own output"));
    }
    // What a template gives is known only when it is rendered.
    if let Some(fault) = names::dns_subdomain(name).err().filter(|_| !name.contains("{{")) {
        let message = format!("the server refuses a configuration named `{name}`");
        findings.push(line.finding(&MARKER_REFUSED, message).help(format!("its name {fault}")));
    }
    name.clone()
}

impl Arguments {
    /// An error's text completes a sentence that starts with the marker's name.
    fn webhook(&self) -> Result<Webhook, String> {
        self.webhook_versions
            .iter()
            .try_for_each(|it| choice("webhookVersions", it, &["v1"]).map(drop))?;
        let operation = |verb: &String| spelling(verb, &OPERATIONS).unwrap_or_else(|| verb.clone());
        let group = |group: &String| if group == "core" { String::new() } else { group.clone() };
        let reinvocation =
            choice("reinvocationPolicy", &self.reinvocation_policy, &["Never", "IfNeeded"])?;
        let mut webhook = Webhook {
            name: self.name.clone(),
            client_config: self.client_config()?,
            side_effects: choice("sideEffects", &self.side_effects, &["None", "NoneOnDryRun"])?
                .unwrap_or_default(),
            admission_review_versions: self.admission_review_versions.clone(),
            rules: vec![Rule {
                operations: self.verbs.iter().map(operation).collect(),
                api_groups: self.groups.iter().map(group).collect(),
                api_versions: self.versions.clone(),
                resources: self.resources.clone(),
                scope: None,
            }],
            failure_policy: choice("failurePolicy", &self.failure_policy, &["Fail", "Ignore"])?,
            match_policy: choice("matchPolicy", &self.match_policy, &["Exact", "Equivalent"])?,
            timeout_seconds: Some(self.timeout_seconds).filter(|seconds| *seconds != 0),
            reinvocation_policy: reinvocation.filter(|_| self.mutating),
            ..Webhook::default()
        };
        if !self.patch.is_empty() {
            webhook = webhook
                .patched(&self.patch)
                .map_err(|why| format!("has an unusable `patch`: {why}"))?;
        }
        let fault = if !["None", "NoneOnDryRun"].contains(&webhook.side_effects.as_str()) {
            "needs `sideEffects=None` or `sideEffects=NoneOnDryRun`"
        } else if webhook.admission_review_versions.is_empty() {
            "needs a version in `admissionReviewVersions`"
        } else if webhook.timeout_seconds.is_some_and(|seconds| !(1..=30).contains(&seconds)) {
            "needs a `timeoutSeconds` from 1 to 30"
        } else if webhook.reinvocation_policy.is_some() && !self.mutating {
            "can have a `reinvocationPolicy` only with `mutating=true`"
        } else {
            return Ok(webhook);
        };
        Err(fault.into())
    }

    fn client_config(&self) -> Result<ClientConfig, String> {
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let (path, url) = (given(&self.path), given(&self.url));
        if path.is_some() == url.is_some() {
            return Err("needs exactly one of `path` and `url`".into());
        }
        let service = path.is_some().then(|| Service {
            name: given(&self.service_name).unwrap_or("webhook-service".into()),
            namespace: given(&self.service_namespace).unwrap_or(PLACEHOLDER_NAMESPACE.into()),
            path,
            port: self.service_port,
        });
        Ok(ClientConfig { url, service, ..ClientConfig::default() })
    }
}

fn spelling(text: &str, known: &[&str]) -> Option<String> {
    known.iter().find(|known| known.eq_ignore_ascii_case(text)).map(|known| (*known).into())
}

/// Nothing, if the argument is not given.
fn choice(argument: &str, text: &str, known: &[&str]) -> Result<Option<String>, String> {
    match spelling(text, known) {
        None if !text.is_empty() => {
            Err(format!("cannot have `{argument}={text}`; use {}", known.join(" or ")))
        }
        found => Ok(found),
    }
}

/// What controller-gen writes with no warning, and the server then refuses or never calls.
fn check(
    line: &Line,
    webhook: &Webhook,
    earlier: &[Webhook],
    resources: &Resources,
    kube: KubeVersion,
) -> Vec<Finding> {
    let refusals = webhook_refusals::of(webhook, earlier, kube).into_iter();
    let mut findings: Vec<_> = refusals.map(|it| it.file(&line.file).line(line.number)).collect();
    for rule in &webhook.rules {
        findings.extend(resources.unknown(line, &rule.api_groups, &rule.resources));
        findings.extend(resources.never_requested(line, rule));
    }
    findings
}
