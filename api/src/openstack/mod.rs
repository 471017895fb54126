//! The group `operator.openstack.org`.

mod tolerations;
pub mod v1beta1;
