//! The crate's src/: a directory per group and version, and in it a file per kind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crdsmith_core::model::Crd;

use super::idents::Scope;
use super::naming::module_name;
use super::render::{Items, MAX_WIDTH};
use super::types::{Module, Type, TypeId};

/// The file for the types that several kinds of a version use.
const COMMON: &str = "common";

/// Types nested deeper than this run into the compiler's default recursion limit.
const SAFE_DEPTH: usize = 24;

pub fn sources(modules: &[Module], crds: &[&Crd]) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    let mut groups: BTreeMap<&str, (&str, Vec<&str>)> = BTreeMap::new();
    for module in modules {
        let [group, version] = &module.path;
        let group_name = &crds[module.kinds[0].crd].spec.group;
        groups.entry(group).or_insert((group_name, Vec::new())).1.push(version);
        for (name, text) in version_files(module, crds) {
            files.insert(format!("src/{group}/{version}/{name}.rs").into(), text);
        }
    }
    for (module, (group, versions)) in &groups {
        let declarations = declarations("pub mod", versions.iter().copied());
        let text = format!("//! The `{}` API group.\n\n{declarations}", group.escape_debug());
        files.insert(format!("src/{module}/mod.rs").into(), text);
    }

    let mut lib = include_str!("templates/lib.rs.txt").to_owned();
    if modules.iter().any(|module| depth(module) > SAFE_DEPTH) {
        lib += "#![recursion_limit = \"2048\"]\n";
    }
    let names = groups.keys().copied().chain(["resource"]);
    files.insert("src/lib.rs".into(), format!("{lib}\n{}", declarations("pub mod", names)));
    files.insert("src/resource.rs".into(), resource(modules));
    files
}

fn resource(modules: &[Module]) -> String {
    let definitions = modules.iter().flat_map(|module| &module.definitions);
    let mut fields = definitions.flat_map(|definition| definition.body.fields());
    let keeps_null = fields.any(|field| field.optional && matches!(field.ty, Type::Nullable(_)));
    let helper = if keeps_null { include_str!("templates/keep_null.rs.txt") } else { "" };
    [include_str!("templates/resource.rs.txt"), helper].concat()
}

fn version_files(module: &Module, crds: &[&Crd]) -> BTreeMap<String, String> {
    let reached: Vec<_> = module.kinds.iter().map(|kind| module.reachable(kind.root)).collect();
    let mut users = vec![0; module.definitions.len()];
    reached.iter().flatten().for_each(|id| users[*id] += 1);
    let is_common = |id: &TypeId| users[*id] > 1;

    let mut files = BTreeMap::new();
    let mut scope = Scope::reserving([COMMON, &module.path[1]]);
    let mut api_version = String::new();
    for (kind, types) in module.kinds.iter().zip(&reached) {
        let crd = crds[kind.crd];
        let version = &crd.spec.versions[kind.version].name;
        api_version = format!("{}/{version}", crd.spec.group).escape_debug().to_string();
        let mut items = Items::new(module);
        items.add_kind(kind.root, crd, version);
        types[1..].iter().filter(|id| !is_common(id)).for_each(|id| items.add(*id));

        let common = items.mentioned.iter().filter(|id| is_common(id));
        let common =
            common_import(common.map(|id| module.definitions[*id].name.as_str()).collect());
        let local = format!("\n{common}use crate::resource::{{TypeMeta, impl_resource}};\n");
        let name = &module.definitions[kind.root].name;
        let text =
            format!("//! The `{name}` kind.\n{}{local}{}", imports(&items.imports), items.text);
        let file = module_name(name);
        files.insert(
            scope.claim([file.clone()], &format!("{}_kind", file.trim_end_matches('_'))),
            text,
        );
    }

    let mut items = Items::new(module);
    let mut written = BTreeSet::new();
    let common = reached.iter().flatten().filter(|id| is_common(id) && written.insert(**id));
    common.for_each(|id| items.add(*id));
    if !items.text.is_empty() {
        let text =
            format!("//! Types that several kinds use.\n{}{}", imports(&items.imports), items.text);
        files.insert(COMMON.into(), text);
    }

    let names = || files.keys().map(String::as_str);
    let declarations = declarations("mod", names());
    let exports = version_sorted(names()).into_iter().map(|name| format!("pub use {name}::*;\n"));
    let exports: String = exports.collect();
    files.insert(
        "mod".into(),
        format!("//! The kinds of `{api_version}`.\n\n{declarations}\n{exports}"),
    );
    files
}

/// The standard library's, then the other crates', each after a blank line.
fn imports(paths: &BTreeSet<String>) -> String {
    let (standard, others) = paths.iter().partition::<Vec<_>, _>(|path| path.starts_with("std::"));
    let blocks = [standard, others].into_iter().filter(|block| !block.is_empty());
    let block = |paths: Vec<&String>| {
        paths.iter().fold("\n".to_owned(), |text, path| text + "use " + path + ";\n")
    };
    blocks.map(block).collect()
}

fn common_import(names: Vec<&str>) -> String {
    let names = version_sorted(names);
    let list = names.join(", ");
    let one_line = format!("use super::{COMMON}::{{{list}}};\n");
    match names.as_slice() {
        [] => return String::new(),
        [only] => return format!("use super::{COMMON}::{only};\n"),
        _ if one_line.len() < MAX_WIDTH => return one_line,
        _ if list.len() + "    ,".len() <= MAX_WIDTH => {
            return format!("use super::{COMMON}::{{\n    {list},\n}};\n");
        }
        _ => {}
    }
    let mut rows = vec![String::from("   ")];
    for name in names {
        match rows.last_mut() {
            Some(row) if row.len() + name.len() + 2 < MAX_WIDTH => *row += &format!(" {name},"),
            _ => rows.push(format!("    {name},")),
        }
    }
    format!("use super::{COMMON}::{{\n{}\n}};\n", rows.join("\n"))
}

fn declarations<'a>(keyword: &str, modules: impl IntoIterator<Item = &'a str>) -> String {
    BTreeSet::from_iter(modules).into_iter().map(|name| format!("{keyword} {name};\n")).collect()
}

/// rustfmt's order for imports: an underscore first, and runs of digits by their value.
fn version_sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Chunk<'a> {
        Underscore,
        Number(usize, &'a [u8]),
        Letters(&'a [u8]),
    }
    fn chunks(name: &str) -> Vec<Chunk<'_>> {
        let same_chunk = |a: &u8, b: &u8| {
            a.is_ascii_digit() && b.is_ascii_digit()
                || a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
        };
        let chunks = name.as_bytes().chunk_by(same_chunk).map(|chunk| match chunk[0] {
            b'_' => Chunk::Underscore,
            b'0'..=b'9' => {
                let digits = &chunk[chunk.iter().take_while(|digit| **digit == b'0').count()..];
                Chunk::Number(digits.len(), digits)
            }
            _ => Chunk::Letters(chunk),
        });
        chunks.collect()
    }
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_by_cached_key(|name| (chunks(name), *name));
    names
}

/// The most layers of types within types.
fn depth(module: &Module) -> usize {
    // A type is declared after those that it holds.
    let mut depths: Vec<usize> = Vec::new();
    for definition in &module.definitions {
        let of = |ty: &Type| ty.layers().count() + ty.own().map_or(0, |id| depths[id]);
        depths.push(definition.body.types().map(of).max().unwrap_or_default());
    }
    depths.into_iter().max().unwrap_or_default()
}
