controllerManager:
  tolerations:
    - key: node-role.kubernetes.io/control-plane
      effect: NoSchedule
agent:
  pod:
    tolerations:
      - nvidia.com/gpu
      - key: node.kubernetes.io/unreachable
        operator: Exists
        effect: NoExecute
        tolerationSeconds: 600
k8sgpt:
  tolerations:
    - key: dedicated
      value: analysis
