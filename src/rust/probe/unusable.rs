//! Why a package's types cannot be probed, as both `init` and `generate` say it.

use cargo_metadata::{Package, TargetKind};
use crdsmith_core::finding::Finding;

use super::notice::Notice;
use super::rules::{PACKAGE_NOT_A_LIBRARY, SCHEMARS_TOO_OLD};
use super::workspace::library;
use crate::rust::source::Declared;

pub fn schemars_too_old(package: &Package, version: &str) -> Finding {
    let message =
        format!("`{}` uses schemars {version}, and crdsmith needs schemars 1", package.name);
    let help = "set `schemars = \"1\"` in Cargo.toml; with kube's derive, also use kube 2 or later";
    Notice::new(&SCHEMARS_TOO_OLD, message, help).at(&package.manifest_path, None).into_finding()
}

/// `root` is a CRD type that only the package's other targets have.
pub fn not_a_library(package: &Package, root: Option<&Declared>) -> Finding {
    let name = &package.name;
    let mut kinds =
        package.targets.iter().filter(|it| Some(*it) != library(package)).flat_map(|it| &it.kind);
    let (problem, help) = match kinds
        .find(|kind| matches!(kind, TargetKind::CDyLib | TargetKind::DyLib | TargetKind::StaticLib))
    {
        Some(kind) => (
            format!("`{name}` builds a {kind}, but no library that Rust code can link"),
            "add \"rlib\" to `crate-type` under `[lib]`".to_owned(),
        ),
        None => {
            let modules = root.and_then(|root| root.path.split_once("::"));
            let module = modules.map_or("crd", |(first, _)| first);
            let problem = match library(package) {
                Some(_) => format!("this CRD type is in a binary of `{name}`, not in its library"),
                None => format!(
                    "`{name}` has only a binary target, and its types can be reached only in a library"
                ),
            };
            let help = format!(
                "put the API types in a module that src/lib.rs declares (`pub mod {module};`), and \
                 import it in main.rs with `use {}::{module};`",
                name.replace('-', "_")
            );
            (problem, help)
        }
    };
    let notice = Notice::new(&PACKAGE_NOT_A_LIBRARY, problem, help);
    match root {
        Some(root) => notice.at(&root.file, root.line).into_finding(),
        None => notice.at(&package.manifest_path, None).into_finding(),
    }
}
