apiVersion: operator.openstack.org/v1beta1
kind: OpenStack
metadata:
  name: production
  namespace: openstack-operators
spec:
  operatorOverrides:
  - name: neutron
    # The network nodes are tainted, so that nothing else lands on them.
    tolerations:
    - key: example.com/network
      operator: Exists
      effect: NoSchedule
  - name: cinder
    controllerManager:
      resources:
        limits:
          memory: 768Mi
    tolerations:
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 45  # Fail over sooner than the default.
  - name: manila
    replicas: 0
