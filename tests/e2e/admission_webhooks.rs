//! What `generate` says of webhook markers, against the real server's verdict on what it writes.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::Scratch;
use crate::validate::random::seeded;

/// Each argument of the marker: a sound value, and then others, which may be sound too.
const ARGUMENTS: [&[&str]; 7] = [
    &["name=N.example.com", "name=N.com", "name=N.Example.com", "name=N..com", "name=N.a.b.c-d"],
    &[
        "path=/validate",
        "path=/",
        "path=/a.b/c-d/",
        "path=/validate_widget",
        "path=/validateWidget",
        "path=validate",
        "path=/a//b",
        "path=//",
        "path=/v,servicePort=70000",
        "path=/v,servicePort=0",
        "path=/v,servicePort=65535,serviceName=Any_Name",
        r#"url="https://example.com:8443/A_b""#,
        r#"url="https://example.com/a?b=c""#,
        r#"url="https://example.com/a#b""#,
        r#"url="https://me@example.com""#,
        r#"url="http://example.com""#,
        r#"url="https:///a""#,
    ],
    &[
        "verbs=create",
        "verbs=*",
        "verbs=*;create",
        "verbs=create;create",
        "verbs=patch",
        "verbs={}",
    ],
    &["groups=apps", "groups=*", "groups=*;apps", r#"groups="""#, "groups={}", "groups=apps/v1"],
    &["versions=v1", "versions=*", "versions=*;v1", r#"versions="""#, "versions={}", "versions=V1"],
    &[
        "resources=deployments",
        "resources=*;deployments",
        "resources=deployments;*",
        "resources=*;pods/log",
        "resources=*/*",
        "resources=pods;*/*",
        "resources=pods/*;pods/log",
        "resources=pods/log;pods/*",
        "resources=*/scale;deployments/scale",
        "resources=*/scale;pods/*",
        r#"resources=pods;"""#,
        "resources={}",
    ],
    &[
        "admissionReviewVersions=v1",
        "admissionReviewVersions=v2",
        "admissionReviewVersions=v1beta2",
        "admissionReviewVersions=v2;v1beta1",
        "admissionReviewVersions=v1;v1",
        "admissionReviewVersions=v1;V2",
    ],
];

const EXPRESSIONS: &str = "\
    true; ; 1 +; 'a'; object.spec.paused; object.spec.replicas > oldObject.spec.replicas; \
    self.a == 1; params.a == 1; request.dryRun; request.uid == 'a'; request.namespace == 'a'; \
    request.name == 1; request.kind == request.requestKind; request.kind == request.resource; \
    request.options.a == 1; 'a' in request.userInfo.groups; request.userInfo.name == 'a'; \
    request.userInfo.extra['a'][0] == 'b'; namespaceObject.metadata.name == 'a'; \
    [1, 'a'].size() == 2; request.name.matches('('); request.name.nothing(); \
    quantity(object.spec.size).isInteger(); object.?spec.a.orValue(1) == 1; \
    authorizer.requestResource.check('a').allowed(); authorizer.path('/a').check('get'); \
    authorizer.group('').resource('pods').namespace('a').name('b').check('get').errored(); \
    authorizer.serviceAccount('a', 'b').group('').check('get').allowed()";

fn patches() -> Vec<Value> {
    let condition = |name: &str, expression: &str| json!({"name": name, "expression": expression});
    let many = |count| Vec::from_iter((0..count).map(|it| condition(&format!("c{it}"), "true")));
    let rule = |scope| json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"], "scope": scope});
    let mut patches = vec![
        json!({"failurePolicy": "fail"}),
        json!({"matchPolicy": "Exact"}),
        json!({"matchPolicy": ""}),
        json!({"rules": null}),
        json!({"rules": [rule("*"), rule("Cluster")]}),
        json!({"rules": [rule("All")]}),
        json!({"rules": [{}]}),
        json!({"clientConfig": {"caBundle": "YWJj"}}),
        json!({"clientConfig": {"caBundle": "-----BEGIN"}}),
        json!({"clientConfig": {"url": "https://example.com"}}),
        json!({"clientConfig": {"service": null}}),
        json!({"clientConfig": {"service": {"name": ""}}}),
        json!({"matchConditions": many(64)}),
        json!({"matchConditions": many(65)}),
        json!({"matchConditions": [condition("a", "true"), condition("a", "false")]}),
    ];
    let names = ["", "a b", "example.com/A_b"];
    patches.extend(names.map(|name| json!({"matchConditions": [condition(name, "true")]})));
    let expressions = EXPRESSIONS.split("; ");
    patches.extend(expressions.map(|it| json!({"matchConditions": [condition("a", it)]})));
    for (key, value) in [("a/b", ""), ("a/b/c", "d"), ("a", "b c")] {
        patches.push(json!({"namespaceSelector": {"matchLabels": {key: value}}}));
        let requirement = json!({"key": key, "operator": "In", "values": [value]});
        patches.push(json!({"namespaceSelector": {"matchExpressions": [requirement]}}));
    }
    for operator in ["In", "NotIn", "Exists", "DoesNotExist", "in"] {
        for values in [json!([]), json!(["a"])] {
            let requirement = json!({"key": "a", "operator": operator, "values": values});
            patches.push(json!({"objectSelector": {"matchExpressions": [requirement]}}));
        }
    }
    patches
}

/// Every value alone, and then some pairs.
fn markers() -> Vec<String> {
    let mut changes: Vec<(usize, String)> = Vec::new();
    for (place, values) in ARGUMENTS.iter().enumerate() {
        changes.extend(values.iter().map(|value| (place, (*value).to_owned())));
    }
    changes.extend(patches().iter().map(|patch| (ARGUMENTS.len(), format!("patch=`{patch}`"))));
    let mut random = seeded(1);
    let mut pick = || &changes[random.usize(..changes.len())];
    let pairs: Vec<_> = (0..120).map(|_| vec![pick(), pick()]).collect();
    let marker = |(number, changes): (usize, Vec<&(usize, String)>)| {
        let mut arguments: Vec<_> = ARGUMENTS.iter().map(|values| values[0]).collect();
        arguments.push("timeoutSeconds=5");
        changes.iter().for_each(|(place, value)| arguments[*place] = value.as_str());
        let arguments = arguments.join(",").replacen("name=N", &format!("name=w{number}"), 1);
        let mutating = number % 2 == 0;
        format!(
            "// +kubebuilder:webhook:mutating={mutating},failurePolicy=fail,sideEffects=None,{arguments}"
        )
    };
    changes.iter().map(|change| vec![change]).chain(pairs).enumerate().map(marker).collect()
}

#[test]
fn webhook_markers_get_the_servers_verdict() {
    let (scratch, markers) = (Scratch::new(), markers());
    scratch
        .write("Cargo.toml", scratch.package("hooks") + "[workspace]\n")
        .write("src/lib.rs", markers.join("\n"))
        .write("crdsmith.yaml", "version: 1\nheader: ''\noutputs: [{webhooks: hooks.yaml}]\n");
    let findings = scratch.run(&["generate", "--format=json"]).exits(0).findings();

    let (mut accepted, mut asked, mut disagreements) = (0, 0, Vec::new());
    for document in scratch.read("hooks.yaml").split("---\napiVersion").skip(1) {
        let mut whole: Value = serde_yaml::from_str(&format!("apiVersion{document}")).unwrap();
        let plural = whole["kind"].as_str().unwrap().to_lowercase() + "s";
        let path = format!("/apis/admissionregistration.k8s.io/v1/{plural}?dryRun=All");
        for webhook in whole["webhooks"].take().as_array().unwrap() {
            let name = webhook["name"].as_str().unwrap();
            let number: usize = name[1..name.find('.').unwrap()].parse().unwrap();
            whole["webhooks"] = json!([webhook]);
            let response = Server::shared().post(&path, &whole);
            let said: Vec<_> = findings.iter().filter(|it| it["line"] == number + 1).collect();
            let is_refusal =
                |it: &&Value| it["rule"] == "marker-refused" || it["rule"] == "verb-unknown";
            if said.iter().any(is_refusal) == response.is_success() {
                let (marker, said) = (&markers[number], json!(said));
                disagreements.push(format!(
                    "{marker}\n  server: {}\n  generate: {said}",
                    response.message()
                ));
            }
            (accepted, asked) = (accepted + usize::from(response.is_success()), asked + 1);
        }
    }
    eprintln!("{asked} webhooks: {accepted} accepted, {} disagreements", disagreements.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert_eq!(asked, markers.len());
    assert!((asked / 5..asked * 4 / 5).contains(&accepted), "{accepted}");
}
