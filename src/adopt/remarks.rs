//! What `init` passes over, and a person should know about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::closest;
use crdsmith_rust::workspace::shown;
use regex::Regex;
use serde::Serialize;

use super::committed::CrdFile;
use super::kinds::Kind;
use crate::generate::rules::{KIND_NEARLY_MATCHED, TEST_COMPARES_TEXT};

/// A copy that is rightly no output.
#[derive(Serialize)]
pub struct Left {
    pub file: PathBuf,
    pub reason: String,
}

/// The files with a CRD of the project's kinds or groups that are neither `adopted` nor warned of.
pub fn left(files: &[CrdFile], adopted: &[&CrdFile], kinds: &[&Kind]) -> Vec<Left> {
    let reason = |file: &CrdFile| {
        let own = || kinds.iter().filter(|it| file.declares(it.group, it.name));
        let is_untyped = |crd: &&Crd| {
            kinds.iter().all(|it| !it.is(crd))
                && kinds.iter().any(|it| it.group == crd.spec.group && !it.is_foreign)
        };
        let untyped = file.crds.iter().filter(is_untyped).map(|it| it.spec.names.kind.as_str());
        let untyped = untyped.collect::<Vec<_>>().join(", ");
        Some(match own().next() {
            Some(_) if !file.is_manifest => "its name is not that of a manifest".into(),
            Some(_) if file.is_superseded(kinds) => "its path has a release's number".into(),
            _ if !untyped.is_empty() => format!("no type here makes {untyped}"),
            Some(_)
                if own().all(|it| it.is_foreign)
                    && adopted.iter().all(|it| it.path != file.path) =>
            {
                "it seems to be another project's".into()
            }
            _ => return None,
        })
    };
    files
        .iter()
        .filter_map(|it| Some(Left { reason: reason(it)?, file: shown(&it.path) }))
        .collect()
}

/// For each kind without a committed CRD: one that no type makes, and that may be meant for it.
pub fn near_matches(files: &[CrdFile], kinds: &[&Kind]) -> Vec<Finding> {
    let near_match = |kind: &&Kind| {
        let is_near = |crd: &Crd| {
            let names = &crd.spec.names;
            let mut derives = kind.types.iter().filter_map(|(_, it)| it.resource.kube.as_ref());
            let has_its_name = closest(kind.name, [names.kind.as_str()]).is_some()
                || derives.any(|it| it.value("plural") == Some(names.plural.as_str()));
            kinds.iter().all(|it| !it.is(crd))
                && (names.kind.eq_ignore_ascii_case(kind.name)
                    || (crd.spec.group == kind.group && has_its_name))
        };
        let (file, crd) =
            files.iter().find_map(|file| Some((file, file.crds.iter().find(|it| is_near(it))?)))?;
        let (_, found) = kind.types.first()?;
        let message = format!(
            "{} is left as it is: it has {} of {}, and `{}` is {} of {}",
            shown(&file.path).display(),
            crd.spec.names.kind,
            crd.spec.group,
            found.path(),
            kind.name,
            kind.group
        );
        let help = "if they are one kind, make them agree and run `crdsmith init --force`";
        Some(found.locate(Finding::new(&KIND_NEARLY_MATCHED, message).crd(crd.name()).help(help)))
    };
    kinds.iter().filter(|it| it.files.is_empty() && !it.is_foreign).filter_map(near_match).collect()
}

/// The tests among `rust_files` that write a CRD as text, read one of `adopted`, and parse neither.
pub fn text_tests(rust_files: &[PathBuf], adopted: &[&CrdFile]) -> Vec<Finding> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"#\[(?:\w+::)?test\b",
            r"\bfn (\w+)",
            r"(?i)crd",
            r"\b(?:serde_\w+|\w*ya?ml\w*)::to_string|\w*crd\w*\(\)|CARGO_BIN_EXE",
        ]
        .map(|it| Regex::new(it).expect("the pattern is valid"))
    });
    let [test, function, crd, writes] = &*PATTERNS;
    let ends = adopted.iter().flat_map(|it| it.path.iter().rev().take(2));
    let ends: BTreeSet<_> = ends.map(|it| it.to_string_lossy()).collect();
    let names_a_copy = |code: &str| {
        let mut parts = code.split('"').flat_map(|it| it.split('/'));
        parts.any(|it| ends.contains(it))
    };
    let in_file = |path: &Path| {
        let code = std::fs::read_to_string(path).unwrap_or_default();
        let reads = ["include_str!", "read_to_string"].iter().any(|it| code.contains(it));
        let starts: Vec<_> =
            test.find_iter(if reads { &code } else { "" }).map(|it| it.start()).collect();
        let constants = code.lines().filter(|it| it.contains("include_str!") && names_a_copy(it));
        let constants: Vec<_> = constants
            .filter_map(|it| it.split_once(": &")?.0.split_whitespace().next_back())
            .collect();
        let finding = |(&start, &end): (&usize, &usize)| {
            let body = &code[start..end];
            let compares = (names_a_copy(body) || constants.iter().any(|it| body.contains(it)))
                && crd.is_match(body)
                && writes.is_match(body)
                && !["from_str", "from_slice", "Deserializer"].iter().any(|it| body.contains(it));
            let name = function.captures(body).filter(|_| compares)?;
            let message = format!("the test `{}` compares a committed CRD as text", &name[1]);
            let finding = Finding::new(&TEST_COMPARES_TEXT, message).file(shown(path));
            let help =
                "it fails once `generate` has written the file; run `crdsmith check` in its place";
            Some(finding.line(code[..start].matches('\n').count() + 1).help(help))
        };
        starts
            .iter()
            .zip(starts.iter().skip(1).chain([&code.len()]))
            .filter_map(finding)
            .collect::<Vec<_>>()
    };
    rust_files.iter().flat_map(|it| in_file(it)).collect()
}
