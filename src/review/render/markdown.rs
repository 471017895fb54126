//! A review for a pull request comment: the gravest first, safe changes and details folded.

use crdsmith_core::finding::{Finding, Level, file_position, subject};
use crdsmith_core::wording::count;
use crdsmith_core::yaml;

use super::outline::{Outline, Repeated, Spot, is_accepted};
use crate::report::markdown::{COMMENT_BUDGET, code, details, escape, fenced, prose};
use crate::review::Review;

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
    fn of(finding: &Finding) -> Self {
        match finding.level {
            Level::Error => Self::Breaking,
            Level::Warning => Self::Risky,
            Level::Info if is_accepted(finding) => Self::Accepted,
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
    items.extend(outline.others.iter().map(|finding| other(finding)));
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

fn single(spot: &Spot<'_>) -> Item {
    let mut place = code(spot.crd());
    if !spot.versions.is_empty() {
        place += &format!(" {}", escape(&spot.versions.join(", ")));
    }
    if let Some(path) = spot.field() {
        place += &format!(" {}", code(&path.to_string()));
    }
    item(spot.finding, &place, spot.message, String::new())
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
    item(repeated.first(), &place, &repeated.message, list)
}

fn other(finding: &Finding) -> Item {
    let places = [file_position(finding), subject(finding)].into_iter().flatten();
    let place = places.map(|place| code(&place)).collect::<Vec<_>>().join(" ");
    item(finding, &place, &finding.message, String::new())
}

fn item(finding: &Finding, place: &str, message: &str, mut inside: String) -> Item {
    let line = format!("- {place}: {} (`{}`)\n", prose(message), finding.rule.id);
    if let Some(help) = &finding.help {
        inside += &format!("Next step: {}\n\n", prose(help));
    }
    if let Some(detail) = &finding.detail {
        inside += &format!("{}\n", fenced("diff", detail));
    }
    for (key, caption) in [
        ("witness", "The old CRD accepts and keeps this object, and the new one does not:"),
        ("witnessUpdate", "The old CRD allows this update, and the new one does not:"),
    ] {
        if let Some(text) = finding.data.get(key).and_then(|witness| yaml::emit(witness).ok()) {
            inside += &format!("{caption}\n\n{}\n", fenced("yaml", &text));
        }
    }
    let folded = if inside.is_empty() { inside } else { details(&inside) + "\n" };
    Item { section: Section::of(finding), line, folded }
}
