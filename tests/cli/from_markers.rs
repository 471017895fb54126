//! The `rbac` and `webhooks` outputs, and `crdsmith markers`.

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::widget::WIDGET;
use crate::support::{Run, Scratch, repository};

const BOTH: &str = "[{rbac: role.yaml}, {webhooks: manifests.yaml}]";
const PODS: &str = "+kubebuilder:rbac:groups=core,resources=pods";
const HOOK: &str = "+kubebuilder:webhook:name=v.example.com,mutating=false,path=/v,groups=apps,\
                    versions=v1,resources=deployments,verbs=create,failurePolicy=fail,\
                    sideEffects=None,admissionReviewVersions=v1";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository("tests/fixtures/from_markers").join(name)).unwrap()
}

/// A workspace of the binary `op` and the library `agent`, neither of which compiles.
fn workspace(outputs: &str, markers: &str) -> Scratch {
    let scratch = Scratch::new();
    let root = "[workspace]\nmembers = [\"agent\"]\nexclude = [\"other\"]\n";
    let main: String = markers.lines().map(|line| format!("// {line}\n")).collect();
    scratch
        .write("Cargo.toml", scratch.package("op") + "[dependencies]\nabsent = \"1\"\n" + root)
        .write("src/main.rs", main + "fn main() {")
        .write("agent/Cargo.toml", scratch.package("agent"))
        .write("agent/src/lib.rs", "no Rust")
        .write("crdsmith.yaml", format!("version: 1\nheader: ''\noutputs: {outputs}\n"));
    scratch
}

fn with_widget(scratch: &Scratch) -> &Scratch {
    scratch.write("in.yaml", format!("{WIDGET}    subresources: {{status: {{}}}}\n"));
    scratch.edit("crdsmith.yaml", "outputs", "sources: [{files: in.yaml}]\noutputs")
}

/// "level rule line" of each finding.
fn summary(run: &Run) -> Vec<String> {
    let text =
        |it: &Value| format!("{} {} {}", it["level"], it["rule"], it["line"]).replace('"', "");
    run.findings().iter().map(text).collect()
}

/// The parity suite shows that these files are controller-gen's.
#[test]
fn every_argument_gives_controller_gens_bytes_and_check_finds_drift() {
    let scratch = workspace(BOTH, &fixture("markers.txt"));
    with_widget(&scratch).run(&["check"]).exits(1).says("role.yaml is missing");
    assert_eq!(summary(&scratch.run(&["generate", "--format=json"]).exits(0)), [""; 0]);
    for file in ["role.yaml", "manifests.yaml"] {
        assert_eq!(scratch.read(file), fixture(file));
    }
    scratch.run(&["check"]).exits(0).says("2 files up to date");
    scratch.edit("src/main.rs", "verbs=patch;", "verbs=").edit("src/main.rs", "=9443", "=443");
    assert_eq!(scratch.run(&["check", "--format=json"]).exits(1).rules(), ["output-stale"; 2]);
}

#[test]
fn markers_count_in_any_comment_of_any_member_and_nowhere_else() {
    let scratch = workspace("[{rbac: all.yaml}, {rbac: agent.yaml, packages: [agent]}]", "");
    let grant = |verb: &str| format!("{PODS},verbs={verb}");
    let ignored = grant("delete");
    scratch
        .write("src/bin/tool.rs", format!("fn a() {{ b(); //{}\r\n}}", grant("get")))
        .write(
            "src/a/b.rs",
            format!("\u{FEFF}//! {}\n/**\n * {}\n */", grant("list"), grant("watch")),
        )
        .write(
            "agent/src/lib.rs",
            format!("/// {}\nconst A: &str = \"\n// {ignored}\n\";", grant("patch")),
        )
        .write("src/off.rs", format!("// // {ignored}\n// see {ignored}\n"))
        .write("other/Cargo.toml", scratch.package("other"))
        .write("other/src/lib.rs", format!("// {ignored}"))
        .write("build/CACHEDIR.TAG", "")
        .write("build/out.rs", format!("// {ignored}"));
    scratch.run(&["generate"]).exits(0);
    assert!(
        scratch.read("all.yaml").ends_with("verbs:\n  - get\n  - list\n  - patch\n  - watch\n")
    );
    assert!(scratch.read("agent.yaml").ends_with("verbs:\n  - patch\n"));

    scratch.edit("crdsmith.yaml", "{rbac: all.yaml}, ", "");
    scratch
        .run(&["check"])
        .exits(0)
        .says("no output reads the 3 `+kubebuilder:rbac` markers of `op`");
    scratch.edit("crdsmith.yaml", "[agent]", "[agnet]");
    scratch.run(&["check"]).exits(2).says("did you mean `agent`?");
}

#[test]
fn a_project_without_these_outputs_hears_of_its_markers() {
    let scratch = Scratch::new();
    let kind = "//! +groupName=example.com\n//! +versionName=v1\n\
                #[derive(schemars::JsonSchema)]\npub struct Widget { pub name: String }\n";
    scratch.rust_crate(kind).rust_config(&["Widget"]);
    scratch.write("src/main.rs", format!("fn main() {{}}\n// {HOOK}\n"));
    let run = scratch.run(&["generate", "--format=json"]).exits(0);
    assert_eq!(summary(&run), ["warning markers-without-output 2"]);
}

#[test]
fn a_malformed_marker_is_an_error_at_its_line_and_nothing_is_written() {
    let hook = |old: &str, new: &str| HOOK.replace(old, new);
    let cases = [
        (PODS.to_owned(), "needs `verbs`"),
        (format!("{PODS},verbs="), "has no verb"),
        (format!("{PODS},verb=get"), "did you mean `verbs`?"),
        (format!("{PODS},verbs=get,list"), "no argument `list`"),
        (format!("{PODS},verbs=\"get"), "never closed"),
        ("+kubebuilder:rbac groups=apps,verbs=get".into(), "needs `:`"),
        (hook("mutating=false", "mutating=no"), "`true` or `false`"),
        (hook("None", "Some"), "use None or NoneOnDryRun"),
        (hook("sideEffects=None,", ""), "needs `sideEffects"),
        (hook("=fail", "=open"), "use Fail or Ignore"),
        (hook("path=/v", "path=/v,url=https://a"), "exactly one of"),
        (hook("path=/v", "path=/v,timeoutSeconds=31"), "from 1 to 30"),
        (hook("path=/v", "path=/v,servicePort=9999999999"), "unusable `servicePort`"),
        (hook("path=/v", "path=/v,webhookVersions=v1beta1"), "use v1"),
        (hook("path=/v", r#"path=/v,patch=`{"objectSelecter":{}}`"#), "`objectSelector`?"),
        ("+kubebuilder:webhookconfiguration:mutating=true,name=b".into(), "main.rs:1 calls `a`"),
    ];
    let lines: Vec<_> = cases.iter().map(|(marker, _)| marker.as_str()).collect();
    let first = "+kubebuilder:webhookconfiguration:mutating=true,name=a";
    let scratch = workspace(BOTH, &format!("{first}\n{}", lines.join("\n")));
    let before = scratch.snapshot();
    let findings = scratch.run(&["generate", "--format=json"]).exits(1).findings();
    assert_eq!(findings.len(), cases.len(), "{findings:#?}");
    for ((finding, (_, words)), line) in findings.iter().zip(&cases).zip(2..) {
        assert!(finding["message"].as_str().unwrap().contains(words), "{finding}");
        assert!(finding["line"] == line && finding["file"] == "src/main.rs", "{finding}");
    }
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn slips_that_go_lets_through_are_warnings() {
    let rbac = |arguments: &str| format!("+kubebuilder:rbac:{arguments}");
    let widgets = |name: &str, arguments: &str| {
        let hook =
            HOOK.replace("name=v", &format!("name={name}")).replace("deployments", "widgets");
        hook.replace("groups=apps,versions=v1", arguments)
    };
    let cases = [
        (
            rbac("groups=example.com,resources=widgets,verbs=*"),
            "status-not-writable",
            "widgets/status",
        ),
        (format!("{PODS},verbs=lsit"), "verb-unknown", "`list`"),
        (rbac("urls=/metrics,verbs=list"), "verb-unknown", "get;head"),
        (rbac("groups=core,resources=deployments,verbs=get"), "resource-unknown", "`apps`"),
        (rbac("groups=core,resources=pods/logs,verbs=get"), "resource-unknown", "`log`"),
        (rbac("groups=example.com,resources=widget,verbs=get"), "resource-unknown", "`widgets`"),
        (
            rbac("groups=example.com,resources=widgets/scale,verbs=get"),
            "resource-unknown",
            "no such",
        ),
        (rbac("groups=apps/v1,resources=deployments,verbs=get"), "resource-unknown", "`apps`"),
        (rbac("groups=networking,resources=ingresses,verbs=get"), "resource-unknown", "k8s.io"),
        (rbac("groups=example.org,resources=widgets,verbs=get"), "resource-unknown", "example.com"),
        (format!("{PODS},verbs=get").replace('+', ""), "marker-without-plus", "`+`"),
        (widgets("a", "groups=example.com/v1,versions=v1"), "resource-unknown", "`example.com`"),
        (widgets("b", "groups=example.org,versions=v1"), "resource-unknown", "example.com"),
        (widgets("c", "groups=example.com,versions=v9"), "resource-unknown", "use v1"),
        (
            widgets(
                "d",
                r#"groups=example.com,versions=v1,patch=`{"rules":[{"apiGroups":["example.com"],"apiVersions":["v1"],"operations":["*"],"resources":["widgets"],"scope":"Cluster"}]}`"#,
            ),
            "resource-unknown",
            "`scope`",
        ),
        (widgets("e", "groups=*;apps,versions=v1"), "marker-refused", "keep only `*`"),
        (
            "+kubebuilder:webhookconfiguration:mutating=false,name=My_Hooks".into(),
            "marker-refused",
            "a-z",
        ),
        (rbac("groups=,resources=pods,verbs=get"), "marker-refused", "core group"),
        (rbac("urls=/metrics,verbs=get,namespace=a"), "marker-refused", "`namespace`"),
        (format!("{PODS},verbs=get,verbs=list"), "marker-overridden", "once"),
        ("+kubebuilder:rabc:verbs=get".into(), "marker-unknown", "`+kubebuilder:rbac`"),
        (HOOK.replace("=create", "=patch"), "verb-unknown", "update"),
        (HOOK.into(), "marker-refused", "rename one"),
    ];
    let lines: Vec<_> = cases.iter().map(|(marker, ..)| marker.as_str()).collect();
    let sound = [
        rbac("groups=core;apps,resources=pods;deployments/scale,verbs=get"),
        rbac("groups=cert-manager.io,resources=anything,verbs=use"),
        rbac("groups=other.io;apps.kruise.io,resources=widgets;statefulsets,verbs=get"),
        "kubebuilder:rbac markers follow".into(),
        format!("// {PODS},verbs=get"),
    ];
    let scratch = workspace(BOTH, &(lines.join("\n") + "\n" + &sound.join("\n")));
    let findings = with_widget(&scratch).run(&["generate", "--format=json"]).exits(0).findings();
    assert_eq!(findings.len(), cases.len(), "{findings:#?}");
    for ((finding, (_, rule, help)), line) in findings.iter().zip(&cases).zip(1..) {
        assert!(finding["rule"] == *rule && finding["line"] == line, "{finding}");
        assert!(finding["help"].as_str().unwrap().contains(help), "{finding}");
    }
}

#[test]
fn rules_that_controller_gen_would_drop_at_random_both_stay() {
    let grant =
        |groups, verb| format!("+kubebuilder:rbac:groups={groups},resources=x,verbs={verb}\n");
    let markers = grant("a", "get") + &grant("b", "get") + &grant("a;b", "list");
    let scratch = workspace("[{rbac: role.yaml}]", &markers);
    scratch.run(&["generate"]).exits(0);
    assert!(["- get", "- list"].iter().all(|verb| scratch.read("role.yaml").contains(verb)));
}

#[test]
fn a_name_with_an_ampersand_is_not_two_names() {
    let markers =
        format!("{PODS},resourceNames=a&b,verbs=get\n{PODS},resourceNames=a;b,verbs=list");
    let scratch = workspace("[{rbac: role.yaml}]", &markers);
    scratch.run(&["generate"]).exits(0);
    assert_eq!(scratch.read("role.yaml").matches("verbs:").count(), 2);
}

#[test]
fn a_file_outlives_its_markers_only_as_an_orphan_and_others_objects_are_safe() {
    let scratch = workspace("[{webhooks: hooks.yaml}]", HOOK);
    scratch.run(&["generate"]).exits(0);
    let shared = scratch.read("hooks.yaml") + "---\napiVersion: v1\nkind: Service\n";
    scratch.write("src/main.rs", "");
    let rules = scratch.run(&["check", "--format=json"]).exits(1).rules();
    assert_eq!(rules, ["markers-absent", "output-orphaned"]);
    scratch.run(&["generate", "--prune"]).exits(0).says("deleted hooks.yaml");

    scratch.write("hooks.yaml", &shared).write("src/main.rs", format!("// {HOOK}"));
    scratch.run(&["generate"]).exits(2).says("holds a Service");
    assert_eq!(scratch.read("hooks.yaml"), shared);
}

#[test]
fn keys_that_do_not_fit_an_output_are_refused() {
    for (output, words) in [
        ("{rbac: a.yaml, kinds: [Widget]}", "`kinds` applies only"),
        ("{webhooks: a.yaml, roleName: a}", "`roleName` applies only"),
        ("{dir: a, packages: [op]}", "`packages` applies only"),
        ("{rbac: a.yaml, template: {keep: true}}", "`keep` applies only"),
        ("{rbac: a.yaml, roleName: '{{ .Release.Name }}'}", "add `template: {}`"),
        ("{rbac: a.yaml, roleName: a/b}", "cannot name a role"),
    ] {
        workspace(&format!("[{output}]"), "").run(&["generate"]).exits(2).says(words);
    }
}

#[test]
fn the_markers_printed_for_roles_give_those_roles() {
    let roles = fixture("role.yaml");
    let printed = Scratch::new().run_with_stdin(&["markers", "-"], &roles).exits(0).stdout;
    let scratch = workspace("[{rbac: role.yaml}]", "");
    scratch.write("src/main.rs", printed).run(&["generate"]).exits(0);
    // Rules are merged before their verbs become `*`, so these two merge only now.
    let apart = "  - daemonsets\n  verbs:\n  - '*'\n- apiGroups:\n  - apps\n  resources:\n";
    assert_eq!(scratch.read("role.yaml"), roles.replace(apart, "  - daemonsets\n"));

    let head = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: a}\n";
    let rules = "rules:\n- {apiGroups: [''], resources: [pods], verbs: [get]}\n- {verb: [get]}\n";
    let run = scratch.run_with_stdin(&["markers", "--format=json", "-"], [head, rules].concat());
    assert_eq!(summary(&run), ["error role-not-expressible 6"]);
    let expected = "+kubebuilder:rbac:groups=\"\",resources=pods,verbs=get,namespace=system";
    assert_eq!(run.exits(1).json()["roles"][0]["markers"], serde_json::json!([expected]));
    let miscased = roles.replacen("ClusterRole", "clusterrole", 1);
    scratch.run_with_stdin(&["markers", "-"], miscased).exits(1).says("is no role");
    scratch.run_with_stdin(&["markers", "-"], WIDGET).exits(2).says("no Role or ClusterRole");
}
