# README.md describes each value.
nodeSelector: {}
controllerManager:
  image: example.com/operator:0.2.0
  replicas: 1
  tolerations: []
agent:
  image: example.com/agent:0.1.0
  pod:
    tolerations: []
k8sgpt:
  tolerations: []
