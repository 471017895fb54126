//! Whether the API server could reach the operator's conversion webhook.

use crdsmith_core::finding::Finding;
use crdsmith_core::path::FieldPath;
use serde_json::Value;

use super::rules::CONVERSION_SERVICE_MISSING;
use super::workload::Manifest;
use crate::config::Project;

/// `manifests` are those of all charts. Without a workload among them, the operator ships apart.
pub fn check(project: &Project, manifests: &[&Manifest]) -> Option<Finding> {
    let name = project.config.operator.as_ref()?.service();
    let pods: Vec<_> = manifests.iter().filter_map(|manifest| pod_labels(manifest)).collect();
    pods.first()?;
    let Some(service) = manifests.iter().find(|it| it.kind() == "Service" && it.name() == name)
    else {
        let message = format!("no chart renders the Service {name}, so nothing could convert");
        let help = "add an output such as `{service: chart/templates/conversion.yaml, selector: \
                    {app: widgets}, template: {}}`, and run `crdsmith generate`";
        let finding = Finding::new(&CONVERSION_SERVICE_MISSING, message).help(help);
        return Some(project.locate(finding, &FieldPath::root().key("operator")));
    };
    let selects = |labels: &&Value| {
        let selector = service.value["spec"]["selector"].as_object();
        selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels[key] == *value))
    };
    let message = format!("{service} selects no pod of the charts, so nothing could convert");
    let finding = Finding::new(&CONVERSION_SERVICE_MISSING, message)
        .help("give its `selector` the labels of the operator's pods");
    (!pods.iter().any(selects)).then(|| service.about(finding))
}

fn pod_labels(workload: &Manifest) -> Option<&Value> {
    let (_, pod) = workload.pod_spec()?.parent()?.select(&workload.value).pop()?;
    Some(&pod["metadata"]["labels"])
}
