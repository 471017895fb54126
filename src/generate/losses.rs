//! The warnings that mean a lost value or a wrong CRD. They fail a run that writes or checks
//! outputs, unless the config accepts them by name.

use std::collections::BTreeSet;

use crdsmith_core::apiserver::lint::Settings;
use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_rust::lower::rules::{
    DEFAULT_REPLACES_ZERO, FIELD_PRUNED, MARKER_WITHOUT_PLUS, NAME_DIFFERS,
};
use crdsmith_rust::rules::SOURCE_UNREADABLE;
use serde_json::Value;

use super::rules::CONVERSION_MISSING;

static RULES: [&Rule; 5] = [
    &FIELD_PRUNED,
    &NAME_DIFFERS,
    &DEFAULT_REPLACES_ZERO,
    &MARKER_WITHOUT_PLUS,
    &SOURCE_UNREADABLE,
];

/// The key of a `conversion-missing` finding that names a field whose values do not survive.
pub const LOST_FIELD: &str = "lost";

pub fn is_loss(finding: &Finding) -> bool {
    RULES.contains(&finding.rule)
        || (finding.rule == &CONVERSION_MISSING && finding.data.contains_key(LOST_FIELD))
}

/// Gives warnings the levels of `settings`, where a loss is an error unless they name its rule.
pub fn levelled(findings: Vec<Finding>, settings: &Settings) -> Vec<Finding> {
    let level = |finding: Finding| match finding {
        error if error.is_error() => vec![error],
        loss if is_loss(&loss) => {
            let found = settings.apply(vec![loss.level(Level::Error)]);
            found.into_iter().map(with_way_to_accept).collect()
        }
        warning => settings.apply(vec![warning]),
    };
    findings.into_iter().flat_map(level).collect()
}

fn with_way_to_accept(loss: Finding) -> Finding {
    if !loss.is_error() {
        return loss;
    }
    let accept = format!("to go on as it is, add `{}` to `lint.overrides`", acceptance(&loss));
    let help = loss.help.iter().map(|help| format!("{help}\n")).collect::<String>() + &accept;
    loss.help(help)
}

/// The entry of `lint.overrides` that accepts this loss where it is.
fn acceptance(loss: &Finding) -> String {
    let path = loss.path.as_ref().filter(|path| !path.is_root()).map(ToString::to_string);
    let place = [("crd", &loss.crd), ("version", &loss.version), ("path", &path)];
    let place = place
        .into_iter()
        .filter_map(|(key, text)| Some(format!("{key}: {}, ", Value::from(text.as_deref()?))));
    format!("{{rule: {}, {}level: warning}}", loss.rule.id, place.collect::<String>())
}

/// The `lint` section of a new config, for the losses that existing CRDs already have.
pub fn accepting_section(losses: &[Finding]) -> String {
    if losses.is_empty() {
        return String::new();
    }
    let entries: BTreeSet<_> =
        losses.iter().map(|it| format!("    - {}\n", acceptance(it))).collect();
    let entries = String::from_iter(entries);
    format!(
        "\n# Faults that the CRDs had before crdsmith. Without its entry, each fails `generate`.\n\
         lint:\n  overrides:\n{entries}"
    )
}

/// What tells the user that a new config accepts the loss.
pub fn accepted(loss: Finding) -> Finding {
    let fix = loss.help.iter().map(|help| format!("{help}\n")).collect::<String>();
    loss.help(fix + "the CRD has this fault already, so the config's `lint.overrides` accepts it")
}
