version: 1
kubeVersion: "1.34"
sources:
  - package: example-api
    types: [openstack::v1beta1::OpenStack]
    maxDescLen: 0
  - package: example-api
    types: [k8sgpt::v1alpha1::K8sGPT]
outputs:
  - dir: generated
  - dir: chart-crds
migrations:
  - {file: migrations/move-tolerations.yaml, phase: done}
