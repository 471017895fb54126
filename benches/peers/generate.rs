//! `check` and `generate` against controller-gen, on one API written in both languages.

use std::fmt::Write;
use std::process::Command;

use crate::measure::{Cost, median, once, print_growth, print_versus};
use crate::peer::CONTROLLER_GEN;
use crate::support::Scratch;

/// About the size of api/: two kinds, each with a pod template, other Kubernetes types and 60 fields of its own.
const KINDS: usize = 2;
const GROUPS: usize = 6;

/// JSON name, marker, Rust type, Go type.
const FIELDS: [(&str, &str, &str, &str); 10] = [
    ("image", "+kubebuilder:validation:MaxLength=253", "String", "string"),
    ("replicas", "+kubebuilder:validation:Minimum=0", "i32", "*int32"),
    ("enabled", "+kubebuilder:default=true", "bool", "*bool"),
    ("mode", "+kubebuilder:validation:Enum=Fast;Safe", "String", "string"),
    ("hosts", "+listType=set", "Vec<String>", "[]string"),
    ("labels", "+mapType=atomic", "BTreeMap<String, String>", "map[string]string"),
    ("timeout", "+kubebuilder:validation:Pattern=`^[0-9]+s$`", "String", "string"),
    ("size", "+kubebuilder:validation:XValidation:rule=\"self >= oldSelf\"", "i64", "*int64"),
    ("tolerations", "+listType=atomic", "Vec<Toleration>", "[]corev1.Toleration"),
    ("resources", "+optional", "ResourceRequirements", "*corev1.ResourceRequirements"),
];

pub fn run() {
    let (small, large) = (Twins::new(KINDS), Twins::new(KINDS * 10));
    let peer = CONTROLLER_GEN.name();
    let warm_go = median(|| once(&mut small.controller_gen(), &[0]));
    let go_edit = median(|| small.after_edit("go/v1/types.go", &mut small.controller_gen()));

    let works = [
        "Edit one field, then `generate`",
        "`check`, nothing built or cached",
        "`check`, nothing changed",
    ];
    let costs = small.measure();
    for ((work, ours), theirs) in works.into_iter().zip(costs).zip([go_edit, warm_go, warm_go]) {
        print_versus(work, ours, &peer, theirs);
    }
    let generate = || {
        let mut command = small.0.command();
        command.args(["generate", "--read=build"]);
        command
    };
    once(&mut generate(), &[0]);
    let built = median(|| small.after_edit("src/v1.rs", &mut generate()));
    print_versus("Edit one field, then `generate --read build`", built, &peer, go_edit);
    for ((work, large), small) in works.into_iter().zip(large.measure()).zip(costs) {
        print_growth(work, large, small);
    }
}

struct Twins(Scratch);

impl Twins {
    fn new(kinds: usize) -> Self {
        let (mut rust, mut go) = (RUST_START.to_owned(), GO_START.to_owned());
        (0..kinds).for_each(|kind| write_kind(&mut rust, &mut go, &format!("Engine{kind}Set")));
        let types: Vec<_> = (0..kinds).map(|kind| format!("v1::Engine{kind}Set")).collect();
        let scratch = Scratch::new();
        scratch.rust_crate("pub mod v1;\n").write("src/v1.rs", rust).write("go/v1/types.go", go);
        scratch.rust_config(&types.iter().map(String::as_str).collect::<Vec<_>>());
        scratch.edit("crdsmith.yaml", "sources:", "controllerGen: \"0.23\"\nsources:");
        scratch.write("go/go.mod", "module twin\n\ngo 1.24.0\n\nrequire k8s.io/api v0.34.3\n");
        once(Command::new("go").args(["mod", "tidy"]).current_dir(scratch.path("go")), &[0]);

        let twins = Self(scratch);
        once(twins.0.command().arg("generate"), &[0]);
        once(&mut twins.controller_gen(), &[0]);
        twins.assert_alike();
        twins
    }

    fn controller_gen(&self) -> Command {
        let mut command = CONTROLLER_GEN.command(&self.0.path("go"));
        command.args([
            "crd:generateEmbeddedObjectMeta=true",
            "paths=./...",
            "output:crd:dir=generated",
        ]);
        command
    }

    /// A race is fair only if both write the same CRDs.
    fn assert_alike(&self) {
        let findings =
            self.0.run(&["diff", "go/generated", "generated", "--format=json"]).exits(0).rules();
        assert!(
            findings.iter().all(|rule| rule == "description-changed"),
            "the twins differ: {findings:?}"
        );
    }

    /// `generate` after an edit, then `check` without a target directory, and with its cache.
    fn measure(&self) -> [Cost; 3] {
        let crdsmith = |name: &str| {
            let mut command = self.0.command();
            command.args([name, "--read=source"]).env("CARGO_TARGET_DIR", self.0.path("target"));
            command
        };
        let edit = median(|| self.after_edit("src/v1.rs", &mut crdsmith("generate")));
        let cold = median(|| {
            std::fs::remove_dir_all(self.0.path("target")).unwrap();
            once(&mut crdsmith("check"), &[0])
        });
        [edit, cold, median(|| once(&mut crdsmith("check"), &[0]))]
    }

    /// Renames a field, each time to a name that no cache has seen.
    fn after_edit(&self, file: &str, command: &mut Command) -> Cost {
        self.0.write(file, self.0.read(file).replacen("timeout", "timeouts", 1));
        once(command, &[0])
    }
}

const RUST_START: &str = "\
use std::collections::BTreeMap;
use k8s_openapi::api::core::v1::{PodTemplateSpec, ResourceRequirements, Toleration};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
";

const GO_START: &str = r#"// +groupName=example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)
"#;

fn write_kind(rust: &mut String, go: &mut String, kind: &str) {
    let mut write_struct = |name: &str, root: bool, fields: &[(&str, &str, &str, &str)]| {
        let (marker, embedded) = match root {
            true => (
                "/// +groupName=example.com\n",
                "\tmetav1.TypeMeta `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n",
            ),
            false => ("", ""),
        };
        let derives = "Clone, Debug, schemars::JsonSchema, serde::Deserialize, serde::Serialize";
        write!(rust, "\n{marker}#[derive({derives})]\npub struct {name} {{\n").unwrap();
        rust.push_str(if root {
            "    #[serde(default)]\n    pub metadata: ObjectMeta,\n"
        } else {
            ""
        });
        write!(go, "\ntype {name} struct {{\n{embedded}").unwrap();
        for (field, marker, rust_type, go_type) in fields {
            let skip = "#[serde(skip_serializing_if = \"Option::is_none\")]";
            writeln!(rust, "    /// One setting.\n    /// {marker}\n    {skip}\n    pub {field}: Option<{rust_type}>,").unwrap();
            let exported = field.to_uppercase();
            writeln!(go, "\t// One setting.\n\t// {marker}\n\t{exported} {go_type} `json:\"{field},omitempty\"`").unwrap();
        }
        rust.push_str("}\n");
        go.push_str("}\n");
    };
    let groups: Vec<_> =
        (0..GROUPS).map(|group| (format!("part{group}"), format!("{kind}Part{group}"))).collect();
    groups.iter().for_each(|(_, name)| write_struct(name, false, &FIELDS));
    let (spec, status) = (format!("{kind}Spec"), format!("{kind}Status"));
    let parts: Vec<_> = groups
        .iter()
        .map(|(field, name)| (field.as_str(), "+optional", name.as_str(), name.as_str()))
        .chain([("template", "+optional", "PodTemplateSpec", "*corev1.PodTemplateSpec")])
        .collect();
    write_struct(&spec, false, &parts);
    write_struct(
        &status,
        false,
        &[("conditions", "+listType=atomic", "Vec<Condition>", "[]metav1.Condition")],
    );
    write_struct(
        kind,
        true,
        &[("spec", "+optional", &spec, &spec), ("status", "+optional", &status, &status)],
    );
}
