version: 1
target:
  group: operator.openstack.org
  kind: OpenStack
  version: v1beta1
steps:
  # Tolerations belong to an operator's pod, not to one of its containers.
  - move:
      from: spec.operatorOverrides[].controllerManager.tolerations
      to: spec.operatorOverrides[].tolerations
