version: 1
sources:
  - package: example-api
    types: [openstack::v1beta1::OpenStack]
    maxDescLen: 0
  - package: example-api
    types: [k8sgpt::v1alpha1::K8sGPT]
migrations:
  - {file: ../../migrations/move-tolerations.yaml, phase: expand}
operator: {name: example}
outputs:
  # The chart has a K8sGPT resource, so its CRD must be in place before any template is applied.
  - dir: chart/crds
  - rbac: chart/templates/role.yaml
    manifestPath: controller/Cargo.toml
    packages: [example-controller]
    template: {}
  - service: chart/templates/conversion.yaml
    selector: {app.kubernetes.io/name: "{{ .Release.Name }}-controller-manager"}
    template: {}
  - reference: reference
  - jsonSchemas: schemas
lint:
  rules:
    # Those of the workspace's test fixtures.
    markers-without-output: off
  overrides:
    # A K8sGPT's status has no fields.
    - {rule: status-not-writable, crd: k8sgpts.core.k8sgpt.ai, level: off}
charts:
  - dir: chart
    release: example
    valuesType: {package: example-api, type: chart::Values}
    valuesTable: chart/README.md
    rendered:
      - file: deploy/manifests.yaml
        valuesFiles: [deploy/values.yaml]
    probes:
      - value: controllerManager.tolerations
        podField: tolerations
        workloads: [{kind: Deployment, name: example-controller-manager}]
      - value: agent.pod.tolerations
        podField: tolerations
        workloads: [{kind: DaemonSet}]
      - value: k8sgpt.tolerations
        field: spec.tolerations
        workloads: [{kind: K8sGPT}]
      - value: nodeSelector
        podField: nodeSelector
        workloads: all
    require:
      - podField: tolerations
        item: {key: components.gke.io/gke-managed-components}
