//! Where the config's list of types and the crate disagree.

use std::collections::BTreeSet;

use crdsmith_core::finding::Finding;

use super::notice::Notice;
use super::request::Request;
use crate::rules::{TYPE_PRIVATE, TYPE_UNLISTED};
use crate::syntax::{Declared, Tree};

pub fn unlisted(request: &Request, tree: &mut Tree) -> Vec<Notice> {
    let listed = &request.accounted_for;
    if listed.is_empty() {
        return Vec::new();
    }
    let listed: BTreeSet<_> = listed.iter().filter_map(|path| tree.declared_path(path)).collect();
    let missing = tree.declared().into_iter().filter(|it| it.is_root && !listed.contains(&it.path));
    let notice = |root: Declared| {
        let path = root.best_path();
        let first = if root.public_path.is_some() { "" } else { "make it public and " };
        let message = format!("`{path}` is a CRD type, but the config does not list it");
        let help = format!(
            "{first}add it to `types` of `{}`, or add it to `skipTypes`",
            request.build.package
        );
        Notice::new(&TYPE_UNLISTED, message, help).at(&root.file, root.line)
    };
    missing.map(notice).collect()
}

pub fn private(declared: &Declared) -> Finding {
    let path = &declared.path;
    let help = match path.rsplit_once("::") {
        Some((modules, _)) => {
            let modules: Vec<_> =
                modules.split("::").map(|name| format!("`pub mod {name}`")).collect();
            format!(
                "declare it `pub`, within {}; or re-export it with `pub use`",
                modules.join(" and ")
            )
        }
        None => "declare it `pub`".into(),
    };
    let message =
        format!("`{path}` is private, so that not even the root of its crate can name it");
    Notice::new(&TYPE_PRIVATE, message, help).at(&declared.file, declared.line).into_finding()
}
