//! Each fault that real charts have shipped is planted, and must be found and named.

use pretty_assertions::assert_eq;
use serde_json::Value;

use super::Example;

const CRD: &str = "chart/crds/core.k8sgpt.ai_k8sgpts.yaml";
const AGENT: &str = "chart/templates/agent.yaml";
const K8SGPT: &str = "chart/templates/k8sgpt.yaml";
const SCHEDULING: &str = "chart/templates/_scheduling.tpl";

impl Example {
    /// Runs `command` with one edit in place, and gives "rule file path: message" of each finding.
    fn with_fault(&self, (file, old, new): (&str, &str, &str), command: &[&str]) -> Vec<String> {
        let sound = self.0.read(file);
        self.0.edit(file, old, new);
        let findings = self.crdsmith(&[command, &["--format=json"]].concat()).exits(1).findings();
        self.0.write(file, sound);
        let line = |finding: &Value| {
            let [rule, file, path, message] =
                ["rule", "file", "path", "message"].map(|key| finding[key].as_str().unwrap_or("-"));
            format!("{rule} {file} {path}: {message}")
        };
        findings.iter().map(line).collect()
    }

    fn chart_check(&self, fault: (&str, &str, &str)) -> Vec<String> {
        self.with_fault(fault, &["chart", "check"])
    }
}

#[track_caller]
fn assert_starts(found: &[String], starts: &[&str]) {
    let heads: Vec<_> = found
        .iter()
        .zip(starts)
        .map(|(found, start)| found.get(..start.len()).unwrap_or(found))
        .collect();
    assert_eq!((heads.as_slice(), found.len()), (starts, starts.len()), "{found:#?}");
}

#[test]
fn the_crd_has_the_field_but_the_chart_does_not() {
    let example = Example::new();
    let crd = example.0.read(CRD);
    let field = &crd[crd.find("              tolerations:\n").unwrap()
        ..crd.find("              version:\n").unwrap()];
    assert_starts(
        &example.with_fault((CRD, field, ""), &["check"]),
        &[&format!("output-stale {CRD} spec.tolerations")],
    );
    assert_starts(
        &example.chart_check((CRD, field, "")),
        &[
            &format!("chart-crd-stale {CRD} spec.tolerations"),
            &format!("field-unknown {K8SGPT} spec.tolerations"),
        ],
    );
    assert_starts(
        &example.chart_check((K8SGPT, ".Values.k8sgpt.tolerations", "false")),
        &[&format!(
            "value-not-delivered {K8SGPT} spec.tolerations: `k8sgpt.tolerations` does not reach K8sGPT example"
        )],
    );
}

#[test]
fn the_chart_invents_its_own_shape() {
    let example = Example::new();
    let schema = ("chart/values.schema.json", r#""tolerationSeconds": {"#, r#""seconds": {"#);
    assert_starts(
        &example.with_fault(schema, &["check"]),
        &["output-stale chart/values.schema.json"],
    );
    assert_starts(&example.chart_check(schema), &["value-refused chart agent.pod.tolerations"]);

    let only_keys = (
        K8SGPT,
        "tolerations:\n    {{- toYaml . | nindent 4 }}",
        "tolerations:\n  {{- range . }}\n  - key: {{ .key }}\n  {{- end }}",
    );
    assert_starts(
        &example.chart_check(only_keys),
        &[&format!(
            "value-not-delivered {K8SGPT} spec.tolerations: `k8sgpt.tolerations` reaches K8sGPT example without `[0].effect`"
        )],
    );
}

#[test]
fn a_value_is_accepted_but_never_reaches_the_pod() {
    let example = Example::new();
    let mistyped = (AGENT, ".Values.agent.pod.tolerations", ".Values.agent.tolerations");
    let lost = format!(
        "value-not-delivered {AGENT} spec.template.spec.tolerations: `agent.pod.tolerations` does not reach DaemonSet example-agent"
    );
    assert_starts(&example.chart_check(mistyped), &[&lost]);

    // With no values schema at all, the probes take their shapes from Kubernetes and the CRD.
    let typed =
        "    valuesType: {package: demo, type: chart::Values}\n    valuesTable: chart/README.md\n";
    example.0.edit("crdsmith.yaml", typed, "");
    std::fs::remove_file(example.0.path("chart/values.schema.json")).unwrap();
    example.crdsmith(&["chart", "check"]).exits(0);
    assert_starts(&example.chart_check(mistyped), &[&lost]);
}

#[test]
fn one_of_five_workloads_is_forgotten() {
    let example = Example::new();
    for name in ["logs", "metrics"] {
        example.0.write(
            format!("chart/templates/{name}.yaml"),
            example.0.read(AGENT).replace("-agent", &format!("-{name}")),
        );
    }
    example.crdsmith(&["chart", "check"]).exits(0);
    let cleanup = "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: cleanup}\nspec:\n  schedule: '@daily'\n  jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: a}]}}}}\n";
    let pod = "chart/templates/agent.yaml spec.jobTemplate.spec.template.spec";
    assert_starts(
        &example.chart_check((AGENT, "apiVersion", &format!("{cleanup}---\napiVersion"))),
        &[
            &format!("required-item-missing {pod}.tolerations: CronJob cleanup lacks"),
            &format!(
                "value-not-delivered {pod}.nodeSelector: `nodeSelector` does not reach CronJob cleanup"
            ),
        ],
    );
}

#[test]
fn rendered_manifests_lag_behind_the_templates() {
    let example = Example::new();
    assert_starts(
        &example.with_fault((SCHEDULING, "Exists", "Equal"), &["check"]),
        &["output-stale deploy/manifests.yaml"],
    );

    // One run must do, although the manifests depend on files that the same run writes.
    example.0.edit(
        "crdsmith.yaml",
        "[deploy/values.yaml]",
        "[deploy/values.yaml]\n        includeCrds: true",
    );
    example.0.edit("chart-crds/core.k8sgpt.ai_k8sgpts.yaml", "noCache:", "noCaching:");
    example.crdsmith(&["generate"]).exits(0);
    assert!(example.0.read("deploy/manifests.yaml").contains("noCaching:"));
    example.crdsmith(&["check"]).exits(0);
}

#[test]
fn lesser_faults_are_named_too() {
    let example = Example::new();
    let unguarded = (K8SGPT, "  noCache: true", "  noCache: true\n  tolerations: []");
    assert_starts(
        &example.chart_check(unguarded),
        &[
            &format!("empty-key-rendered {K8SGPT} spec.tolerations"),
            &format!("key-rendered-twice {K8SGPT}"),
        ],
    );
    assert_starts(
        &example.chart_check((K8SGPT, "noCache: true", "noCache: 3")),
        &[&format!("value-wrong-type {K8SGPT} spec.noCache")],
    );
    let misnamed = ("crdsmith.yaml", "{kind: DaemonSet}", "{kind: StatefulSet}");
    assert_starts(
        &example.chart_check(misnamed),
        &["workload-not-found crdsmith.yaml charts[0].probes[1]: the chart renders no StatefulSet"],
    );
    let unmarked = ("chart/README.md", "<!-- /crdsmith:values -->", "");
    assert_starts(
        &example.with_fault(unmarked, &["check"]),
        &["values-table-unmarked chart/README.md"],
    );
}

#[test]
fn the_operator_could_not_convert() {
    let example = Example::new();
    let service = "chart/templates/conversion.yaml";
    assert_starts(
        &example.chart_check((service, "-controller-manager", "-manager")),
        &[&format!(
            "conversion-service-missing {service} -: Service example-conversion selects no"
        )],
    );
    assert_starts(
        &example.chart_check((service, "name: example-conversion", "name: other")),
        &["conversion-service-missing crdsmith.yaml -: no chart renders"],
    );
    let unbound = ("chart/templates/service-account.yaml", r#" "Role""#, "");
    let lack = "no role that the charts render grants create, get, patch, update on secrets";
    assert_starts(
        &example.chart_check(unbound),
        &[&format!("chart-role-lacks-right crdsmith.yaml -: {lack}")],
    );
}
