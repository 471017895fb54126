//! What a build would take from cargo's configuration and the environment.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{EvalResult, Explain, Graph, Selection, Settings, decline};
use crate::workspace::Notice;
use crate::workspace::Request;
use crate::workspace::environment;
use crate::workspace::inputs::settings_files;
use crate::workspace::openapi::{self, OPENAPI, version_of};

pub fn of(
    request: &Request,
    selection: &Selection,
    graph: &mut Graph,
) -> EvalResult<Result<(Settings, Vec<Notice>)>> {
    static FLAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"--cfg\W+(\w+)").expect("the pattern is valid"));
    static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t\[]*(patch|paths|include)\b").expect("the pattern is valid")
    });
    let flags = environment().filter(|(name, _)| name.to_string_lossy().ends_with("RUSTFLAGS"));
    let mut texts: Vec<_> = flags.map(|(_, it)| it.to_string_lossy().into_owned()).collect();
    for file in settings_files(request) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        if let Some(found) = REDIRECTION.captures(&text) {
            let line = text[..found.get_match().end()].lines().count();
            return decline(format!("cargo's configuration has `{}`", &found[1])).at(&file, line);
        }
        texts.push(text);
    }
    let flagged =
        texts.iter().filter(|it| it.contains("--cfg")).flat_map(|it| FLAG.captures_iter(it));
    let mut settings = Settings {
        openapi: None,
        is_cross: request.build.target.is_some() || request.cargo_config.build.target.is_some(),
        flagged: flagged.map(|it| it[1].to_owned()).collect(),
    };

    let (mut notices, mut selected) = (Vec::new(), None);
    for id in graph.reachable() {
        if graph.packages[id].name != OPENAPI {
            continue;
        }
        let Some(features) = graph.features(id)? else { continue };
        if let Some(own) = features.on.iter().find_map(|name| version_of(name)) {
            selected.get_or_insert(own);
            continue;
        } else if features.undecided.iter().any(|name| version_of(name).is_some()) {
            return decline(format!(
                "only cargo can tell which version feature of {OPENAPI} is on"
            ))
            .help("select one in the package's manifest");
        }
        let available: Vec<_> =
            graph.manifest(id)?.features.keys().filter_map(|it| version_of(it)).collect();
        let chosen =
            match openapi::ambient(request).filter(|_| request.build.kube_version.is_none()) {
                Some(text) => match text.parse() {
                    Ok(version) if available.contains(&version) => Ok(version),
                    _ => return decline(format!("{OPENAPI} has no version `{text}`")),
                },
                None => openapi::choose(
                    request,
                    selection.package,
                    selection.workspace,
                    &available,
                    &mut notices,
                ),
            };
        return Ok(chosen.map(|version| (Settings { openapi: Some(version), ..settings }, notices)));
    }
    settings.openapi = selected;
    notices.extend(openapi::ignored(request, selection.package, selected));
    Ok(Ok((settings, notices)))
}
