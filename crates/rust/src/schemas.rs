//! The choice between reading a package's source and building it.

use std::time::SystemTime;

use anyhow::Result;
use crdsmith_core::finding::Finding;

use crate::compile;
use crate::evaluate::{self, Decline};
use crate::rules::SOURCE_NEEDS_BUILD;
use crate::workspace::{Answer, ReadMode, Request, failure, shown};

/// The raw schemas of the requested types. Only a build also gives what the functions return.
pub fn of(request: &Request, mode: ReadMode) -> Result<Answer> {
    let start = SystemTime::now();
    let reads = mode != ReadMode::Build;
    if reads && let Some(answer) = evaluate::cached(request) {
        return Ok(answer);
    }
    let earlier = match (mode != ReadMode::Source).then(|| compile::Entry::load(request)).flatten()
    {
        Some(entry) if entry.sources.are_unchanged() => return Ok(entry.answer),
        earlier => earlier,
    };
    match reads.then(|| evaluate::answer(request, start)).transpose()? {
        Some(Ok(answer)) => return Ok(answer),
        Some(Err(decline)) if mode == ReadMode::Source => {
            return Err(failure(refusal(request, *decline)));
        }
        Some(Err(decline)) => announce(request, &decline),
        None => {}
    }
    compile::answer(request, earlier, start)
}

/// The error of `read: source`.
fn refusal(request: &Request, decline: Decline) -> Finding {
    let message = format!("`{}` has to be compiled: {}", request.build.package, reason(&decline));
    let help = decline.help.map(|help| format!("{help}; or ")).unwrap_or_default();
    let finding = Finding::new(&SOURCE_NEEDS_BUILD, message).help(help + "use `--read auto`");
    match decline.site {
        Some((file, line)) => finding.file(shown(&file)).line(line),
        None => request.host.at_key(finding, "package"),
    }
}

/// The error of `read: source` for a source that has this key.
pub fn refusal_to_run(key: &str) -> Finding {
    let message = format!("a source with `{key}` runs the project's own code");
    Finding::new(&SOURCE_NEEDS_BUILD, message)
        .help("list `types` in its place; or use `--read auto`")
}

/// Says why `read: auto` compiles.
fn announce(request: &Request, decline: &Decline) {
    let site =
        decline.site.as_ref().map(|(file, line)| format!("{}:{line}: ", shown(file).display()));
    let help =
        decline.help.as_ref().map(|help| format!("to avoid that, {help}; ")).unwrap_or_default();
    request.host.note(format_args!(
        "note: `{}` has to be compiled: {}{}\n  help: {help}`read: build` hides this note",
        request.build.package,
        site.unwrap_or_default(),
        reason(decline)
    ));
}

fn reason(Decline { item, reason, .. }: &Decline) -> String {
    item.as_ref().map_or_else(|| reason.clone(), |item| format!("for `{item}`, {reason}"))
}
