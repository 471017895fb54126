//! Explains rustc's errors about the probe in terms of the config and the crate.

use crdsmith_core::finding::Finding;
use crdsmith_core::wording::closest;

use super::program::Refusal;
use crate::rules::{FUNCTION_UNUSABLE, PACKAGE_BUILD_FAILED, TYPE_NOT_FOUND, TYPE_PRIVATE};
use crate::syntax::{Declared, Tree};
use crate::workspace::Request;
use crate::workspace::listing::private;

/// rustc's codes for a private item, a private method, and missing type arguments.
const PRIVATE: &str = "E0603";
const PRIVATE_METHOD: &str = "E0624";
const GENERIC: &str = "E0107";

/// Whether only privacy stands in the way, which it might not inside the crate.
pub fn are_about_privacy(refusals: &[Refusal]) -> bool {
    refusals
        .iter()
        .all(|it| it.listed.is_some() && [PRIVATE, PRIVATE_METHOD].contains(&it.code.as_str()))
}

/// Turns the compiler's complaints about the probe into findings about the config and the crate.
pub fn explain(
    request: &Request,
    tree: &mut Tree,
    is_inside: bool,
    mut refusals: Vec<Refusal>,
) -> Vec<Finding> {
    if refusals.iter().all(|refusal| refusal.listed.is_none()) {
        let package = &request.build.package;
        let (message, help) = match is_inside {
            true => (format!("`{package}` does not build"), "fix what the compiler reports"),
            false => (
                format!("cannot link a program against `{package}`"),
                "move the API types to a crate of their own if the package needs special linking",
            ),
        };
        let detail: String = refusals.iter().map(|refusal| refusal.rendered.as_str()).collect();
        return vec![Finding::new(&PACKAGE_BUILD_FAILED, message).detail(detail).help(help)];
    }
    refusals.sort_by_key(|refusal| refusal.listed);
    refusals.dedup_by_key(|refusal| refusal.listed);
    if is_inside {
        tree.open_to_crate();
    }
    let declared = tree.declared();
    let finding = |refusal: Refusal| {
        let Some(path) = request.types.get(refusal.listed?) else {
            let path = &request.functions[refusal.listed? - request.types.len()];
            let message = format!("cannot take CRDs from `{path}()`: {}", refusal.message);
            let help = "list a function that the crate's root can call without arguments, and that \
                        returns a CRD, a list of them, or a `Result` of either";
            return Some(
                request.host.at_listed(Finding::new(&FUNCTION_UNUSABLE, message).help(help), path),
            );
        };
        let own =
            tree.declared_path(path).and_then(|own| declared.iter().find(|it| it.path == own));
        let finding = match (refusal.code.as_str(), own) {
            (PRIVATE, Some(own)) if own.public_path.is_none() => return Some(private(own)),
            (PRIVATE, _) => {
                let help = match own {
                    Some(own) => format!("list it by its public path, `{}`", own.best_path()),
                    None => "make it and its modules `pub`, or re-export it with `pub use`".into(),
                };
                Finding::new(&TYPE_PRIVATE, format!("`{path}` is private: {}", refusal.message))
                    .help(help)
            }
            (GENERIC, _) => Finding::new(&TYPE_NOT_FOUND, format!("`{path}` is generic"))
                .help("give it its arguments in a `pub type`, and list that"),
            _ => Finding::new(
                &TYPE_NOT_FOUND,
                format!("`{}` has no type `{path}`", request.build.package),
            )
            .help(hint(path, &declared)),
        };
        Some(request.host.at_listed(finding, path))
    };
    refusals.into_iter().filter_map(finding).collect()
}

fn hint(path: &str, declared: &[Declared]) -> String {
    let name = |path: &'_ str| path.rsplit("::").next().unwrap_or_default().to_owned();
    let roots: Vec<_> = declared.iter().filter(|it| it.is_root).map(Declared::best_path).collect();
    let all: Vec<_> = declared.iter().map(Declared::best_path).collect();
    let likely = [&roots, &all].into_iter().find_map(|candidates| {
        let same_name = || candidates.iter().copied().find(|it| name(it) == name(path));
        closest(path, candidates.iter().copied()).or_else(same_name)
    });
    match likely.filter(|likely| *likely != path) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None if roots.is_empty() => {
            "if a cargo feature turns it on, list that under the source's `features`".into()
        }
        None => format!(
            "its CRD types are `{}`; one behind a cargo feature needs `features` on the source",
            roots.join("`, `")
        ),
    }
}
