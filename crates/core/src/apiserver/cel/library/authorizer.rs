//! The types of `authorizer`'s methods. Match conditions are checked, and never run.

use super::{Function, function};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Fault;

pub static FUNCTIONS: &[Function] = &[function(
    "(Authorizer) path(string) PathCheck; (Authorizer) group(string) GroupCheck; \
     (Authorizer) serviceAccount(string, string) Authorizer; \
     (GroupCheck) resource(string) ResourceCheck; \
     (ResourceCheck) subresource(string) ResourceCheck; \
     (ResourceCheck) namespace(string) ResourceCheck; (ResourceCheck) name(string) ResourceCheck; \
     (ResourceCheck) fieldSelector(string) ResourceCheck; \
     (ResourceCheck) labelSelector(string) ResourceCheck; \
     (T) check(string) Decision for PathCheck ResourceCheck; \
     (Decision) allowed() bool; (Decision) errored() bool; \
     (Decision) reason() string; (Decision) error() string",
    Price::Unit,
    |_, _| Err(Fault::NoOverload),
)];
