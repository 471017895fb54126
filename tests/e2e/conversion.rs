//! What a second version may and may not do, on the real server.

mod faults;
mod model;
mod random;

use serde_json::{Value, json};

use crate::server::{Client, LIMITED_USER, Server};

const ANNOTATION: &str = "crdsmith/conversion";

/// A user who may write every test's fleets, and none's status.
fn tenant(server: &Server) -> Client {
    let rbac = "rbac.authorization.k8s.io";
    let object = |kind, more: Value| {
        let mut object = more;
        object["apiVersion"] = format!("{rbac}/v1").into();
        (object["kind"], object["metadata"]) = (json!(kind), json!({"name": "tenant"}));
        object
    };
    let rule = json!({"apiGroups": ["*"], "resources": ["fleets"], "verbs": ["*"]});
    let binding = json!({
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "tenant"},
        "subjects": [{"apiGroup": rbac, "kind": "User", "name": LIMITED_USER}],
    });
    let path = |plural| format!("/apis/{rbac}/v1/namespaces/default/{plural}/tenant");
    server.apply(&path("roles"), "tests", &object("Role", json!({"rules": [rule]}))).ok();
    server.apply(&path("rolebindings"), "tests", &object("RoleBinding", binding)).ok();
    let client = server.with_token(&server.plane.token(LIMITED_USER));
    crate::server::wait_until("the role is in force", || {
        client.get("/apis/none.example.com/v1/namespaces/default/fleets").status != 403
    });
    client
}
