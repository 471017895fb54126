//! `spec.conversion`, and what its webhook has in common with an admission webhook.

use super::rules::CRD_CONVERSION_INVALID;
use super::{given, listed};
use crate::apiserver::go::formats::is_base64;
use crate::apiserver::go::names;
use crate::apiserver::go::url::Url;
use crate::finding::Finding;
use crate::model::{ConversionWebhook, Crd, ServiceReference, WebhookClientConfig};
use crate::path::FieldPath;

fn refusal(path: FieldPath, message: impl Into<String>) -> Finding {
    Finding::new(&CRD_CONVERSION_INVALID, message).path(path)
}

pub fn check(crd: &Crd) -> Vec<Finding> {
    let Some(conversion) = &crd.spec.conversion else { return Vec::new() };
    let at = FieldPath::root().key("spec").key("conversion");
    let webhook = conversion.webhook.clone().unwrap_or_default();
    match conversion.strategy.as_str() {
        "Webhook" => check_webhook(&webhook, &at.key("webhook")),
        "None"
            if webhook.client_config.is_none() && webhook.conversion_review_versions.is_empty() =>
        {
            Vec::new()
        }
        "None" => vec![refusal(at.key("webhook"), "a webhook needs `strategy: Webhook`")],
        _ => vec![refusal(at.key("strategy"), "the strategy must be `None` or `Webhook`")],
    }
}

fn check_webhook(webhook: &ConversionWebhook, at: &FieldPath) -> Vec<Finding> {
    let client = webhook.client_config.clone().unwrap_or_default();
    let mut found = client_refusals(&client, &at.key("clientConfig"));
    let reviews = &webhook.conversion_review_versions;
    found.extend(review_version_refusals(reviews, at, "conversionReviewVersions"));
    found
}

/// `reviews` stands under `key` of the webhook `at`.
pub fn review_version_refusals(reviews: &[String], at: &FieldPath, key: &str) -> Vec<Finding> {
    let mut found = Vec::new();
    if !reviews.iter().any(|name| name == "v1" || name == "v1beta1") {
        found.push(refusal(at.key(key), format!("`{key}` must list v1 or v1beta1")));
    }
    for (index, (path, name)) in listed(at, key, reviews).enumerate() {
        if let Err(fault) = names::dns1035_label(name) {
            found.push(refusal(path, format!("the review version `{name}` {fault}")));
        } else if reviews[..index].contains(name) {
            found.push(refusal(path, format!("the review version {name} is listed twice")));
        }
    }
    found
}

pub fn client_refusals(client: &WebhookClientConfig, at: &FieldPath) -> Vec<Finding> {
    let mut found = match (&client.url, &client.service) {
        (Some(url), None) if is_webhook_url(url) => Vec::new(),
        (Some(_), None) => {
            let message = "the URL must be `https://HOST/PATH`, with no user, query or fragment";
            vec![refusal(at.key("url"), message)]
        }
        (None, Some(service)) => check_service(service, &at.key("service")),
        _ => vec![refusal(at.clone(), "the webhook needs exactly one of `url` and `service`")],
    };
    let bundle = given(&client.ca_bundle).unwrap_or_default().replace(['\r', '\n'], "");
    if !bundle.is_empty() && !is_base64(&bundle) {
        let finding = refusal(at.key("caBundle"), "the CA bundle is not base64");
        found.push(finding.help("encode the PEM file, or leave it out for an injector to fill"));
    }
    found
}

fn is_webhook_url(text: &str) -> bool {
    let text = text.strip_suffix('#').unwrap_or(text);
    Url::parse_request(text).is_some_and(|url| {
        url.scheme.eq_ignore_ascii_case("https")
            && !url.host.is_empty()
            && url.user.is_none()
            && url.query.is_empty()
            && !text.contains('#')
    })
}

fn check_service(service: &ServiceReference, at: &FieldPath) -> Vec<Finding> {
    let is_path = |path: &str| {
        let steps = path.strip_suffix('/').unwrap_or(path).strip_prefix('/');
        path == "/"
            || steps.is_some_and(|steps| {
                steps.split('/').all(|step| names::dns_subdomain(step).is_ok())
            })
    };
    let checks = [
        ("name", !service.name.is_empty(), "the service needs a name"),
        ("namespace", !service.namespace.is_empty(), "the service needs a namespace"),
        (
            "port",
            service.port.is_none_or(|port| (1..=65535).contains(&port)),
            "the port must be from 1 to 65535",
        ),
        (
            "path",
            given(&service.path).is_none_or(is_path),
            "the path must start with `/`, and hold only a-z, 0-9, `-` and `.` between slashes",
        ),
    ];
    (checks.into_iter().filter(|(_, holds, _)| !holds))
        .map(|(key, _, message)| refusal(at.key(key), message))
        .collect()
}
