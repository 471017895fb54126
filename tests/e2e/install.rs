//! crdsmith as a team gets it: installed outside the checkout, and run on a new crate.

use std::path::Path;
use std::process::Command;

use crate::support::{Run, Scratch, repository, shared_target_dir};

const LIB: &str = r#"
#[derive(Clone, Debug, kube::CustomResource, schemars::JsonSchema, serde::Deserialize, serde::Serialize)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)]
pub struct WidgetSpec {
    pub size: i32,
}
"#;

fn run(program: &str, directory: &Path, args: &[&str]) -> Run {
    let mut command = Command::new(program);
    // Dependencies that this checkout has compiled are reused, and its own binary is left alone.
    let compiled = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    command
        .env("CARGO_BUILD_BUILD_DIR", compiled)
        .env("CARGO_TARGET_DIR", directory.join("target"));
    command.current_dir(directory).env("CARGO_INCREMENTAL", "0");
    Run::of(command.args(args)).exits(0)
}

fn works_on_a_new_crate(program: &Path) {
    let project = Scratch::new();
    let crdsmith = |command: &str| {
        let mut crdsmith = Command::new(program);
        Run::of(
            crdsmith
                .current_dir(project.root())
                .env("CARGO_TARGET_DIR", shared_target_dir())
                .env_remove("GITHUB_BASE_REF")
                .arg(command),
        )
    };
    project.rust_crate(LIB);
    for command in ["init", "generate", "check"] {
        crdsmith(command).exits(0);
    }
    project.commit_all();
    project.edit("src/lib.rs", "size: i32", "size: String");
    crdsmith("check").exits(1).says("spec.size");
    crdsmith("diff").exits(1).says("size");
}

#[test]
fn it_installs_from_git_and_from_its_package() {
    let (source, home) = (Scratch::new(), Scratch::new());
    let files = run(
        "git",
        &repository(""),
        &["ls-files", "-z", "--cached", "--others", "--exclude-standard"],
    )
    .stdout;
    for file in files.split('\0').filter(|file| repository(file).is_file()) {
        source.copy(&repository(file), file);
    }
    source.commit_all();
    let install = |root: &str, from: &[&str]| {
        run(
            "cargo",
            home.root(),
            &[&["install", "--locked", "--debug", "--root", root], from].concat(),
        );
        works_on_a_new_crate(&home.path(root).join("bin/crdsmith"));
    };
    install("from-git", &["--git", &format!("file://{}", source.root().display())]);

    run("cargo", source.root(), &["package", "--no-verify", "--workspace", "--exclude=example-*"]);
    let unpack = |package: &str| {
        let name = format!("{package}-{}", env!("CARGO_PKG_VERSION"));
        let archive = source.path(format!("target/package/{name}.crate"));
        run("tar", home.root(), &["-xzf", archive.to_str().unwrap()]);
        name
    };
    // A registry would serve the libraries together with the command.
    let mut patch = String::from("[patch.crates-io]\n");
    for directory in std::fs::read_dir(source.path("crates")).unwrap() {
        let package = format!("crdsmith-{}", directory.unwrap().file_name().display());
        patch += &format!("{package}.path = {:?}\n", home.path(unpack(&package)));
    }
    home.write(".cargo/config.toml", &patch);
    let name = unpack("crdsmith");
    run("cargo", &home.path(&name), &["update", "--workspace"]);
    // As a CI job would build it, without the cluster and webhook code.
    install("from-package", &["--path", &name, "--no-default-features"]);
}
