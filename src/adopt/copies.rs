//! Which committed copies can be outputs, and why the others cannot.

use std::collections::BTreeMap;

use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use crdsmith_core::wording::count;
use crdsmith_diff::rules::{CRD_METADATA_CHANGED, DESCRIPTION_CHANGED};
use crdsmith_diff::{self as diff, Change};
use crdsmith_rust::workspace::shown;

use super::committed::CrdFile;
use super::kinds::Kind;
use crate::generate::in_place::without_wrapper;
use crate::generate::rules::{COPIES_DIFFER, COPY_NOT_ADOPTED};

/// The copies that can be outputs. Each of the others gets a finding, unless it is a release's.
pub fn adoptable<'a>(
    files: &'a [CrdFile],
    kinds: &[&Kind],
    findings: &mut Vec<Finding>,
) -> Vec<&'a CrdFile> {
    let mut adopted = Vec::new();
    let mut refused = BTreeMap::<_, Vec<_>>::new();
    let is_copy = |file: &&CrdFile| kinds.iter().any(|kind| kind.is_in(file));
    for file in files.iter().filter(is_copy).filter(|it| !it.is_superseded(kinds)) {
        let difference = difference(file, kinds);
        let path = shown(&file.path);
        if let Some(fault) = &file.fault {
            let message = format!("{} is left as it is: {}", path.display(), fault.message);
            let help = fault.help.as_deref().unwrap_or("correct that");
            let help = format!("{help}; then run `crdsmith init --force`");
            findings.push(
                Finding::new(&COPY_NOT_ADOPTED, message).file(path).line(fault.line).help(help),
            );
        } else if let Some(cause) = obstacle(file, kinds, difference.is_some()) {
            refused.entry(cause).or_default().push(path);
        } else {
            findings.extend(difference.map(|(main, changes)| differs(file, main, &changes)));
            adopted.push(file);
        }
    }
    for ((cause, help), files) in refused {
        let others = files[1..].iter().map(|it| format!("\nso is {}", it.display()));
        let message = format!(
            "{} is left as it is: {cause}{}",
            files[0].display(),
            others.collect::<String>()
        );
        findings.push(Finding::new(&COPY_NOT_ADOPTED, message).file(&files[0]).help(help));
    }
    adopted
}

/// Why crdsmith should not write the file, and what to do.
fn obstacle(
    file: &CrdFile,
    kinds: &[&Kind],
    differs: bool,
) -> Option<(&'static str, &'static str)> {
    let own = || kinds.iter().filter_map(|kind| Some((*kind, file.crd(kind.group, kind.name)?)));
    let is_generated = |kind: &&Kind| kind.committed().is_some_and(|it| !kind.is_handwritten(it));
    let lacks_webhook = |(kind, crd): (&Kind, &Crd)| {
        kind.committed().is_some_and(Crd::has_webhook) && !crd.has_webhook()
    };
    // One that means the same as a generated copy loses nothing.
    let is_handwritten =
        |(kind, crd): (&Kind, &Crd)| kind.is_handwritten(crd) && (differs || !is_generated(&kind));
    Some(if own().next().is_none() {
        ("it cannot be read as CRDs", "see why with `crdsmith lint FILE`, then add it to `outputs`")
    } else if own().any(|(kind, _)| kind.types.is_empty() && kind.generator.is_none()) {
        (
            "there is no Rust type for any of its versions",
            "declare one, or name what makes this CRD under a source's `functions` or `command`",
        )
    } else if own().any(is_handwritten) && kinds.iter().any(is_generated) {
        (
            "kube's derive did not write it",
            "move what it says beyond its type into the type, as attributes or markers; then list \
             the type under `types`, and add the file to `outputs` with `inPlace: true`",
        )
    } else if own().any(lacks_webhook) {
        (
            "it lacks the conversion webhook that another copy has",
            "if it should have it, add it to `outputs`",
        )
    } else if file.is_aside() && differs {
        (
            "it is for a test, an example or one Kubernetes release, and differs from the CRD that is shipped",
            "if it is only stale, add it to `outputs`",
        )
    } else {
        return None;
    })
}

/// How the file differs in meaning from the copy that speaks for one of its CRDs.
fn difference<'a>(file: &CrdFile, kinds: &[&Kind<'a>]) -> Option<(&'a CrdFile, Vec<Change>)> {
    kinds.iter().find_map(|kind| {
        let (own, (main, crd)) = (file.crd(kind.group, kind.name)?, kind.main_copy()?);
        if own == crd {
            return None;
        }
        let mut own = without_wrapper(own.clone(), crd);
        // `generate` leaves these alone.
        if crd.spec.conversion.is_none() || (file.switches.is_some() && own.has_webhook()) {
            own.spec.conversion = crd.spec.conversion.clone();
        }
        let mut changes = diff::compare([&own], [crd]);
        changes.retain(|it| *it.rule != DESCRIPTION_CHANGED && *it.rule != CRD_METADATA_CHANGED);
        (!changes.is_empty()).then_some((main, changes))
    })
}

fn differs(file: &CrdFile, main: &CrdFile, changes: &[Change]) -> Finding {
    let (path, main) = (shown(&file.path), shown(&main.path));
    let message =
        format!("{} differs from {} by {}", path.display(), main.display(), summary(changes));
    let help = "`generate` makes them the same; if they are meant to differ, remove that output";
    Finding::new(&COPIES_DIFFER, message).file(path).crd(&changes[0].crd).help(help)
}

/// Of at least one change.
pub fn summary(changes: &[Change]) -> String {
    let first = changes.iter().find(|it| *it.rule != DESCRIPTION_CHANGED).unwrap_or(&changes[0]);
    let place = first.path.as_ref().filter(|it| !it.is_root()).map(|path| format!("`{path}`: "));
    format!(
        "{}, such as {}{}",
        count(changes.len(), "change"),
        place.unwrap_or_default(),
        first.what
    )
}
