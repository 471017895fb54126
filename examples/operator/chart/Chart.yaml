apiVersion: v2
name: example-operator
description: An operator, its node agent and a K8sGPT resource, kept in step with Rust types
version: 0.2.0
