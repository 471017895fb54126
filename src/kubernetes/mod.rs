//! What Kubernetes knows about its own types and k8s-openapi leaves out.
