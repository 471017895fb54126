//! Holds each crate to its order of modules in docs/internals/architecture.md. The compiler holds the
//! order of the crates.

mod support;

use std::fs;

use proc_macro2::{TokenStream, TokenTree};

use support::{files_under, repository};

/// The modules in the table under the heading for `root`, in order.
fn layers(root: &str) -> Vec<String> {
    let page = fs::read_to_string(repository("docs/internals/architecture.md")).unwrap();
    let (_, section) = page.split_once(&format!("### `{root}`")).unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#'));
    let cells = rows.filter_map(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(str::to_owned).collect()
}

/// Every path in `tokens`, in imports, code and macros alike, with `crate` and `super` resolved.
/// `prefix` is the path before the braces that the tokens are in.
fn paths(tokens: TokenStream, module: &[String], prefix: &[String], found: &mut Vec<String>) {
    let (mut path, mut goes_on) = (prefix.to_vec(), true);
    let mut words = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Ident(name) => {
                if !goes_on {
                    path = prefix.to_vec();
                }
                match name.to_string().as_str() {
                    "super" if path.is_empty() => path = module[..module.len() - 1].to_vec(),
                    "super" => drop(path.pop()),
                    "self" if path.is_empty() => path = module.to_vec(),
                    other => path.push(other.to_owned()),
                }
                found.push(path.join("::"));
                words.push(name.to_string());
                goes_on = false;
            }
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                goes_on |= mark.spacing() == proc_macro2::Spacing::Joint;
            }
            TokenTree::Group(group) => {
                let inner = match words.as_slice() {
                    [.., keyword, name] if keyword == "mod" => {
                        [module, &[name.clone()][..]].concat()
                    }
                    _ => module.to_vec(),
                };
                paths(group.stream(), &inner, if goes_on { &path } else { &[] }, found);
                (goes_on, words) = (false, Vec::new());
            }
            _ => (goes_on, words) = (false, Vec::new()),
        }
    }
}

/// Each module below `root`, and the paths that its file names.
fn modules(root: &str) -> Vec<(String, Vec<String>)> {
    let root = repository(root);
    let files = files_under(&root).into_iter().filter(|file| file.extension().unwrap() == "rs");
    let module = |file: std::path::PathBuf| {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap());
        let parts = parts.filter(|part| !["mod", "lib", "main"].contains(part));
        let module: Vec<_> = ["crate"].into_iter().chain(parts).map(str::to_owned).collect();
        let mut found = Vec::new();
        paths(fs::read_to_string(&file).unwrap().parse().unwrap(), &module, &[], &mut found);
        (module.join("::"), found)
    };
    files.map(module).collect()
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

#[test]
fn a_module_uses_only_those_before_it() {
    let mut faults = Vec::new();
    for root in
        ["crates/core/src", "crates/rust/src", "crates/cluster/src", "crates/operator/src", "src"]
    {
        let layers: Vec<_> = layers(root).iter().map(|name| format!("crate::{name}")).collect();
        let rank = |path: &str| layers.iter().position(|layer| is_within(path, layer));
        for (module, used) in modules(root) {
            match rank(&module) {
                Some(own) => faults.extend(
                    (used.iter().filter(|path| rank(path) > Some(own)))
                        .map(|path| format!("{root}: {module} uses {path}")),
                ),
                None if layers.iter().any(|layer| is_within(layer, &module)) => {}
                None => {
                    faults.push(format!("{root}: docs/internals/architecture.md lacks {module}"))
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_core_does_no_input_or_output() {
    let banned =
        ["std::fs", "std::process", "std::env", "std::net::TcpStream", "println", "eprintln"];
    for (module, used) in modules("crates/core/src") {
        let found = used.iter().find(|path| banned.contains(&path.as_str()));
        assert!(found.is_none() || module.ends_with("::tests"), "{module} uses {found:?}");
    }
}

#[test]
fn every_way_to_name_a_module_is_seen() {
    let code = "use crate::{a::X, b}; use super::super::c::Y;
                mod inner { fn f(x: u8) { m!(super::super::d::g(x), crate::e::Z) } }";
    let mut found = Vec::new();
    paths(code.parse().unwrap(), &["crate", "p", "q"].map(String::from), &[], &mut found);
    for path in ["crate::a::X", "crate::b", "crate::c::Y", "crate::p::d::g", "crate::e::Z"] {
        assert!(found.iter().any(|one| one == path), "no {path} in {found:?}");
    }
}
