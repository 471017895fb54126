apiVersion: core.k8sgpt.ai/v1alpha1
kind: K8sGPT
metadata:
  name: on-gpu-nodes
  namespace: k8sgpt
spec:
  ai:
    enabled: true
    backend: localai
    baseUrl: http://models.k8sgpt.svc:8080/v1
    model: llama3
  nodeSelector:
    example.com/pool: gpu
  tolerations:
  - key: example.com/gpu
    operator: Equal
    value: shared
    effect: NoSchedule
