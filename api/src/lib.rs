//! The API types behind generated/ and chart-crds/.
//!
//! `OpenStack` is a plain struct with kubebuilder's markers, and `K8sGPT` uses kube's derive.

pub mod chart;
pub mod k8sgpt;
pub mod openstack;
