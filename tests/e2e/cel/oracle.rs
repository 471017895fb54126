//! What the real server says of each of many rules.

use serde_json::Value;

use super::sample::{self, Verdict};
use crate::server::{CRDS, Response, Server, collection_path};

/// The field and message of each cause of a refusal.
pub fn causes(response: &Response) -> Vec<(String, String)> {
    assert!(response.is_success() || response.status == 422, "{}", response.message());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let causes = response.body["details"]["causes"].as_array().into_iter().flatten();
    causes.map(|cause| (text(&cause["field"]), text(&cause["message"]))).collect()
}

pub fn dry_run(crd: &Value) -> Response {
    Server::shared().post(&format!("{CRDS}?dryRun=All"), crd)
}

/// The position of each rule that the server objects to, and its words.
pub fn objections(crd: &Value) -> Vec<(usize, String)> {
    let position = |field: &str| {
        field.rsplit_once("x-kubernetes-validations[")?.1.split_once(']')?.0.parse().ok()
    };
    (causes(&dry_run(crd)).into_iter())
        .filter(|(_, message)| !message.contains("cost total"))
        .map(|(field, message)| {
            (position(&field).unwrap_or_else(|| panic!("{field}: {message}")), message)
        })
        .collect()
}

/// Which rules do not compile on the sample schema.
pub fn refusals(rules: &[String]) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::Pass; rules.len()];
    for (index, message) in
        objections(&sample::crd("dry", &sample::with_rules(sample::schema(), rules)))
    {
        if !message.contains("exceeds budget") {
            verdicts[index] = Verdict::Refused;
        }
    }
    verdicts
}

/// Objects that were stored before their CRD had rules.
pub struct Stored {
    path: String,
    objects: Vec<Value>,
}

impl Stored {
    pub fn new(crd: &Value, specs: &[Value]) -> Self {
        let (server, path) = (Server::shared(), collection_path(crd, "v1", ""));
        server.install_crd(crd);
        let create = |(index, spec)| {
            server.post(&path, &sample::object(crd, &format!("s{index}"), spec)).ok()
        };
        Self { objects: specs.iter().enumerate().map(create).collect(), path }
    }

    pub fn try_update(&self, index: usize, spec: &Value) -> Response {
        let mut object = self.objects[index].clone();
        object["spec"] = spec.clone();
        Server::shared().put(&format!("{}/s{index}?dryRun=All", self.path), &object)
    }

    /// The verdict of each of the `count` rules that the CRD has now.
    pub fn verdicts(&self, index: usize, spec: &Value, count: usize) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Pass; count];
        for (_, message) in causes(&self.try_update(index, spec)) {
            let (why, case) = message.rsplit_once("case ").unwrap_or_else(|| panic!("{message}"));
            verdicts[case.parse::<usize>().unwrap()] =
                if why.ends_with("rule: ") { Verdict::Error } else { Verdict::Fail };
        }
        verdicts
    }
}
