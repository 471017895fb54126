//! A crate that `import` wrote, and the checks that hold for every such crate.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde::Deserialize;
use serde_json::Value;

use crate::support::{Run, Scratch, files_under, shared_target_dir};

pub struct Imported(pub Scratch);

impl Imported {
    /// Imports the files of crds/ into api/, below a workspace that knows nothing of it.
    pub fn from_crds(scratch: Scratch, flags: &[&str]) -> Self {
        scratch.write("Cargo.toml", "[workspace]\n");
        scratch.run(&[&["import", "crds", "--out", "api"], flags].concat()).exits(0);
        let package = "[package]\nname = \"api\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
        let strict = scratch.package("api") + "[lints.rust]\nwarnings = \"deny\"\n";
        scratch.edit("api/Cargo.toml", package, &strict).seed_lock_file("api");
        Self(scratch)
    }

    /// Builds go through clippy, which so costs no second pass over the crate.
    fn in_crate(&self, mut command: Command, args: &[&str]) -> Command {
        command.args(args).current_dir(self.0.path("api"));
        command.env("CARGO_TARGET_DIR", shared_target_dir());
        command.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").env("CARGO_INCREMENTAL", "0");
        command
    }

    pub fn cargo(&self, args: &[&str]) -> Command {
        self.in_crate(Command::new(env!("CARGO")), args)
    }

    /// Also shows that rustfmt, rustc and clippy have nothing to say, and that the source alone
    /// gives the same bytes.
    pub fn generate(&self) -> &Self {
        Run::of(&mut self.cargo(&["fmt", "--check"])).exits(0);
        Run::of(&mut self.in_crate(self.0.command(), &["generate", "--read=build"])).exits(0);
        Run::of(&mut self.in_crate(self.0.command(), &["check", "--read=source"])).exits(0);
        self
    }

    /// The CRDs in a directory by their names, as `fmt` writes them.
    fn formatted(&self, directory: &str) -> BTreeMap<String, String> {
        let mut crds = BTreeMap::new();
        for file in files_under(&self.0.path(directory)) {
            let text = match directory {
                "crds" => self.0.run_with_stdin(&["fmt", "-"], self.0.read(file)).exits(0).stdout,
                _ => self.0.read(file),
            };
            for document in format!("\n{text}").split("\napiVersion: ").skip(1) {
                let text = without_bookkeeping(&format!("apiVersion: {document}"));
                let name = text.lines().find_map(|line| line.strip_prefix("  name: ")).unwrap();
                crds.insert(name.to_owned(), text);
            }
        }
        crds
    }

    /// Gives the number of CRDs.
    pub fn assert_same_bytes(&self) -> usize {
        let (original, generated) = (self.formatted("crds"), self.formatted("api/generated"));
        assert_eq!(Vec::from_iter(original.keys()), Vec::from_iter(generated.keys()));
        for (name, text) in &original {
            let pairs = || text.lines().zip(generated[name].lines());
            let line = pairs().position(|(a, b)| a != b).unwrap_or(pairs().count());
            let near = |text: &str| {
                Vec::from_iter(text.lines().skip(line.saturating_sub(15)).take(30)).join("\n")
            };
            assert_eq!(near(text), near(&generated[name]), "{name} differs at line {line}");
            assert!(*text == generated[name], "{name} differs");
        }
        original.len()
    }

    pub fn assert_only_descriptions_differ(&self) {
        let diff = self.0.run(&["diff", "crds", "api/generated", "--format", "json"]).exits(0);
        let mut findings = diff.findings();
        findings.retain(|finding| !finding["rule"].as_str().unwrap().starts_with("description-"));
        assert_eq!(findings, Vec::<Value>::new());
    }

    /// Each object as it is after the type of its kind has read and written it. `types` are the
    /// paths of those types; each is used as `kube::Api` would.
    pub fn round_trip(&self, types: &[String], objects: &[Value]) -> Vec<Value> {
        let attempts: Vec<_> = types.iter().map(|path| format!("pass::<api::{path}>")).collect();
        let program = include_str!("round_trip.rs.txt").replace("ATTEMPTS", &attempts.join(", "));
        // Examples of all scratch crates share one directory, so each needs a name of its own.
        let name = self.0.root().file_name().unwrap().to_str().unwrap();
        self.0.write(format!("api/examples/{name}.rs"), program);
        let mut command = self.cargo(&["run", "--quiet", "--example", name]);
        let run = Run::with_stdin(&mut command, &serde_json::to_vec(objects).unwrap()).exits(0);
        serde_json::from_str(&run.stdout).unwrap()
    }

    /// The root types that the config lists.
    pub fn types(&self) -> Vec<String> {
        let config = documents(&self.0.path("api/crdsmith.yaml")).remove(0);
        serde_json::from_value(config["sources"][0]["types"].clone()).unwrap()
    }
}

pub fn documents(file: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(file).unwrap();
    let documents = serde_yaml::Deserializer::from_str(&text);
    documents.map(|document| Value::deserialize(document).unwrap()).collect()
}

/// Without controller-gen's version, a top-level `status` and what stands between documents.
fn without_bookkeeping(crd: &str) -> String {
    let ends = |line: &&str| line.starts_with("status:") || line.starts_with(['#', '-']);
    let lines = crd.lines().take_while(|line| !ends(line));
    let lines =
        lines.filter(|line| !line.starts_with("    controller-gen.kubebuilder.io/version:"));
    let text: String = lines.map(|line| format!("{line}\n")).collect();
    match text.split_once("metadata:\n  annotations:\n  ") {
        Some((start, rest)) if !rest.starts_with(' ') => format!("{start}metadata:\n  {rest}"),
        _ => text,
    }
}
