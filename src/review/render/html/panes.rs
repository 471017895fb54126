//! The parts of a card: a move's diagram, the next step, and blocks of YAML or of a diff.

use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::count;
use crdsmith_diff::{Kind, access};

use super::markup::{self, escape, id, link, sentence};
use crate::review::offer::Offer;
use crate::review::render::outline::{Cause, Group, Occurrence, split_move};

/// Its ends are links if the move has one place. Otherwise a filter may hide the first.
pub fn move_diagram(cause: &Cause<'_>) -> String {
    let change = cause.first();
    let (Kind::Moved { from, to }, version) = (&change.kind, change.version.as_deref()) else {
        return String::new();
    };
    let (shared, rests) = split_move(from, to);
    let start = if shared.is_root() { String::new() } else { markup::path(&format!("{shared}.")) };
    let end = |class: &str, path: &FieldPath, rest: &FieldPath| {
        let content = format!("{start}<b>{}</b>", markup::path(&rest.to_string()));
        match cause.only() {
            Some(_) => {
                link(&id(&change.crd, version, path), &format!("class=\"{class}\""), &content)
            }
            None => format!("<span class=\"{class}\">{content}</span>"),
        }
    };
    format!(
        "<p class=\"move\">{}<span role=\"img\" aria-label=\"moves to\"></span>{}</p>",
        end("from", from, &rests[0]),
        end("to", to, &rests[1])
    )
}

pub fn next_step(cause: &Cause<'_>) -> String {
    let change = cause.first();
    let step = change.help.as_deref().unwrap_or(match cause.group() {
        Group::Breaking if change.is_removal() => {
            "keep the field and deprecate it, or list a migration with a `remove` step"
        }
        Group::Breaking if change.path.is_some() && change.version.is_some() => {
            "keep taking what was valid, or make the change in a new version"
        }
        Group::Breaking => "undo the change, or announce it a release ahead",
        Group::Risky => {
            "check that users and the controller cope with it, and say so in the release notes"
        }
        Group::Safe if access::is_subject(&change.crd) => "check that it is intended",
        Group::Accepted => "tell users of it in the release notes",
        Group::New => {
            "check its name, type and limits now; once it is released they cannot be tightened"
        }
        Group::Unreleased | Group::Safe => "nothing to do",
    });
    format!("<h3>Next step</h3><p>{}</p>", sentence(step))
}

/// Every place, with a link to it in each version.
pub fn places(occurrences: &[Occurrence<'_>]) -> String {
    let place = |one: &Occurrence<'_>| {
        let (change, path) = (one.change, one.field().cloned().unwrap_or_default());
        let to =
            |version: Option<&str>, label: &str| link(&id(one.crd(), version, &path), "", label);
        let label = one.field().map_or_else(|| one.crd().to_owned(), FieldPath::to_string);
        let mut context = vec![escape(one.crd().split('.').next().unwrap_or_default())];
        context.extend(one.versions().into_iter().enumerate().map(
            |(index, version)| match index {
                0 => escape(version),
                _ => to(Some(version), &escape(version)),
            },
        ));
        let position = change.source.as_ref().or(change.position.as_ref());
        context.extend(position.filter(|_| occurrences.len() == 1).map(|it| {
            let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
            format!("· {}{line}", escape(&it.file))
        }));
        let name = to(change.version.as_deref(), &markup::code(&label));
        format!(
            "<li data-crd=\"{}\">{name} <small>{}</small>",
            escape(one.crd()),
            context.join(" ")
        )
    };
    let (extent, list) = (count(occurrences.len(), "place"), occurrences.iter().map(place));
    format!(
        "<h3>Where · <span class=\"extent\">{extent}</span></h3><ul class=\"places\">{}</ul>",
        list.collect::<String>()
    )
}

pub fn waiver_block(offer: Option<Offer>, file: &str) -> String {
    let Some(offer) = offer else { return String::new() };
    format!(
        "<details class=\"waiver\"><summary>If it is intended, waive it in {}</summary>{}</details>",
        markup::code(file),
        yaml_block(&offer.yaml())
    )
}

/// YAML with its keys set apart.
pub fn yaml_block(yaml: &str) -> String {
    let line =
        |line: &str| match line.split_once(": ").or(line.strip_suffix(':').map(|key| (key, ""))) {
            Some((key, _)) => {
                format!("<span>{}:</span>{}\n", escape(key), escape(&line[key.len() + 1..]))
            }
            None => escape(line) + "\n",
        };
    format!("<pre>{}</pre>", yaml.lines().map(line).collect::<String>())
}

pub fn diff_block(detail: &str) -> String {
    let line = |line: &str| match line.as_bytes().first() {
        Some(b'-') => format!("<del>{}</del>\n", escape(line)),
        Some(b'+') => format!("<ins>{}</ins>\n", escape(line)),
        _ => escape(line) + "\n",
    };
    format!("<pre>{}</pre>", detail.lines().map(line).collect::<String>())
}
