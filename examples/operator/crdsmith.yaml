version: 1
sources:
  - files: ../../chart-crds
outputs:
  # The chart has a K8sGPT resource, so its CRD must be in place before any template is applied.
  - dir: chart/crds
  - rbac: chart/templates/role.yaml
    manifestPath: controller/Cargo.toml
    template: {}
  - reference: reference
  - jsonSchemas: schemas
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
