//! What a build would take from cargo's configuration and the environment.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{EvalResult, Explain, Graph, Selection, Settings, decline};
use crate::workspace::Notice;
use crate::workspace::Request;
use crate::workspace::environment;
use crate::workspace::inputs::settings_files;
use crate::workspace::openapi::{self, OPENAPI, version_of};

#[derive(Default)]
pub struct Configuration {
    /// The names that the compiler's flags pass to `--cfg`.
    flagged: BTreeSet<String>,
    pub is_vendored: bool,
    pub sets_unification: bool,
}

impl Configuration {
    pub fn of(request: &Request) -> EvalResult<Self> {
        static FLAG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"--cfg\W+(\w+)").expect("the pattern is valid"));
        static REDIRECTION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[ \t\[]*(patch|paths|include)\b").expect("the pattern is valid")
        });
        let (mut found, mut texts) = (Self::default(), Vec::new());
        for (name, value) in environment() {
            let name = name.to_string_lossy();
            found.sets_unification |= name == "CARGO_RESOLVER_FEATURE_UNIFICATION";
            texts.extend(name.ends_with("RUSTFLAGS").then(|| value.to_string_lossy().into_owned()));
        }
        for file in settings_files(request) {
            let Ok(text) = std::fs::read_to_string(&file) else { continue };
            if let Some(key) = REDIRECTION.captures(&text) {
                let line = text[..key.get_match().end()].lines().count();
                return decline(format!("cargo's configuration has `{}`", &key[1])).at(&file, line);
            }
            let table: toml::Table = toml::from_str(&text).unwrap_or_default();
            let mut sources =
                table.get("source").and_then(toml::Value::as_table).into_iter().flatten();
            found.is_vendored |= sources.any(|(_, it)| it.get("directory").is_some());
            found.sets_unification |= text.contains("feature-unification");
            texts.push(text);
        }
        let flagged =
            texts.iter().filter(|it| it.contains("--cfg")).flat_map(|it| FLAG.captures_iter(it));
        Ok(Self { flagged: flagged.map(|it| it[1].to_owned()).collect(), ..found })
    }
}

pub fn of(
    request: &Request,
    configuration: &Configuration,
    selection: &Selection,
    graph: &mut Graph,
) -> EvalResult<Result<(Settings, Vec<Notice>)>> {
    let mut settings = Settings {
        openapi: None,
        is_cross: request.build.target.is_some() || request.cargo_config.build.target.is_some(),
        flagged: configuration.flagged.clone(),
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
