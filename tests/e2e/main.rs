//! crdsmith against a real etcd, kube-apiserver, kubectl and helm.

mod admission_webhooks;
mod cel;
mod chart;
mod cluster;
mod conversion;
mod diff;
mod example;
mod install;
mod kustomize;
mod library;
mod lint;
mod old_kube;
mod phases;
mod readme;
mod rehearse;
mod released;
mod samples;
mod server;
mod shipping;
#[path = "../support/mod.rs"]
mod support;
mod trees;
mod types;
mod upkeep;
mod validate;
mod values;
mod webhook;
mod yaml;
