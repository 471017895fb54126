//! A review for a pull request comment: the gravest first, safe changes and details folded.

use crdsmith_core::finding::{Finding, Level, file_position, subject};
use crdsmith_core::wording::count;
use crdsmith_core::yaml;

use super::outline::{Occurrence, Outline, Repeated};
use crate::diff::Change;
use crate::diff::witness::Witness;
use crate::report::markdown::{COMMENT_BUDGET, code, details, escape, fenced, prose};
use crate::review::{Note, Review};

/// Room for the headings and the closing lines.
const FRAME_BYTES: usize = 1_000;

/// A repeated change shows this many of its places unfolded.
const OPEN_PLACES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Breaking,
    Risky,
    Accepted,
    Safe,
}

impl Section {
    fn of(level: Level, is_accepted: bool) -> Self {
        match level {
            Level::Error => Self::Breaking,
            Level::Warning => Self::Risky,
            Level::Info if is_accepted => Self::Accepted,
            Level::Info => Self::Safe,
        }
    }
}

struct Item {
    section: Section,
    line: String,
    /// Shown while there is room.
    folded: String,
}

pub fn render(review: &Review, outline: &Outline<'_>) -> String {
    let mut items: Vec<_> = outline.repeated.iter().map(repeated).collect();
    items.extend(outline.single.iter().map(single));
    items.extend(review.notes.iter().map(note));
    items.extend(outline.documented.iter().map(|message| Item {
        section: Section::Safe,
        line: format!("- {}\n", prose(message)),
        folded: String::new(),
    }));
    items.sort_by_key(|item| item.section);

    let [old, new] =
        review.sides.each_ref().map(|label| code(&label.chars().take(200).collect::<String>()));
    let mut out = format!("**{}**\n\nFrom {old} to {new}.\n", escape(&review.summary()));
    let left_out = fit(&mut items, COMMENT_BUDGET - FRAME_BYTES - out.len());
    for group in items.chunk_by(|a, b| a.section == b.section) {
        let list: String =
            group.iter().flat_map(|item| [item.line.as_str(), &item.folded]).collect();
        out += &match group[0].section {
            Section::Breaking => format!("\n### Breaking\n\n{list}"),
            Section::Risky => format!("\n### Risky\n\n{list}"),
            Section::Accepted => format!("\n### Accepted\n\n{list}"),
            Section::Safe => {
                format!("\n<details><summary>Safe changes</summary>\n\n{list}\n</details>\n")
            }
        };
    }
    if left_out > 0 {
        out += &format!(
            "\n{} did not fit; `--format json` has them all.\n",
            count(left_out, "more item")
        );
    }
    out
}

/// Keeps what fits: the lines, then the folded parts, each in order. Says how many lines did not.
fn fit(items: &mut Vec<Item>, mut room: usize) -> usize {
    let mut take = |text: &str| room.checked_sub(text.len()).map(|left| room = left).is_some();
    let all = items.len();
    items.retain(|item| take(&item.line));
    for item in items.iter_mut() {
        if !take(&item.folded) {
            item.folded.clear();
        }
    }
    all - items.len()
}

fn single(one: &Occurrence<'_>) -> Item {
    let mut place = code(one.crd());
    if !one.versions.is_empty() {
        place += &format!(" {}", escape(&one.versions.join(", ")));
    }
    if let Some(path) = one.field() {
        place += &format!(" {}", code(&path.to_string()));
    }
    change(one.change, &place, &one.message, String::new())
}

fn repeated(repeated: &Repeated<'_>) -> Item {
    let places = repeated.places();
    let shown: Vec<_> = places.iter().take(OPEN_PLACES).map(|(path, _)| code(path)).collect();
    let mut place = format!("**{}**: {}", escape(&repeated.extent()), shown.join(", "));
    let mut list = String::new();
    if places.len() > OPEN_PLACES {
        place += " and more";
        list.extend(
            places.iter().map(|(path, remark)| format!("- {} {}\n", code(path), escape(remark))),
        );
        list.push('\n');
    }
    change(repeated.first(), &place, &repeated.message, list)
}

fn note(Note { finding, waived }: &Note) -> Item {
    let places = [file_position(finding), subject(finding)].into_iter().flatten();
    let place = places.map(|place| code(&place)).collect::<Vec<_>>().join(" ");
    let section = Section::of(finding.level, waived.is_some());
    item(section, finding, &place, &finding.message, &advice(finding))
}

fn change(change: &Change, place: &str, message: &str, places: String) -> Item {
    let finding = change.finding();
    let inside =
        places + &advice(&finding) + &change.witness.as_ref().and_then(witness).unwrap_or_default();
    item(Section::of(change.level, change.is_accepted()), &finding, place, message, &inside)
}

fn advice(finding: &Finding) -> String {
    let help = finding.help.iter().map(|help| format!("Next step: {}\n\n", prose(help)));
    help.chain(finding.detail.iter().map(|detail| fenced("diff", detail) + "\n")).collect()
}

fn witness(Witness { object, before }: &Witness) -> Option<String> {
    let (caption, value) = match before {
        None => {
            ("The old CRD accepts and keeps this object, and the new one does not:", object.clone())
        }
        Some(before) => (
            "The old CRD allows this update, and the new one does not:",
            serde_json::json!({"from": before, "to": object}),
        ),
    };
    Some(format!("{caption}\n\n{}\n", fenced("yaml", &yaml::emit(&value).ok()?)))
}

fn item(section: Section, finding: &Finding, place: &str, message: &str, inside: &str) -> Item {
    let line = format!("- {place}: {} (`{}`)\n", prose(message), finding.rule.id);
    let folded = if inside.is_empty() { String::new() } else { details(inside) + "\n" };
    Item { section, line, folded }
}
