//! A review for a pull request comment: the most severe first, safe changes and details folded.

use crdsmith_core::finding::{Finding, file_position, subject};
use crdsmith_core::wording::{count, cut};
use crdsmith_diff::new_api::NewField;
use crdsmith_diff::rules::KUBERNETES_TYPE_UPDATED;

use super::description_line;
use super::outline::{Cause, Group, Occurrence, Outline};
use crate::report::description;
use crate::report::markdown::{COMMENT_BUDGET, code, details, escape, fenced, prose};
use crate::review::offer::Offer;
use crate::review::{Note, Review};

/// Room for the headings and the closing lines.
const FRAME_BYTES: usize = 1_000;

/// A repeated change shows this many of its places unfolded.
const OPEN_PLACES: usize = 3;

/// A new field shows this many of the fields below it unfolded, and this many at all.
const OPEN_FIELDS: usize = 8;
const MOST_FIELDS: usize = 100;

const DESCRIPTION_CHARS: usize = 300;

struct Item {
    group: Group,
    line: String,
    /// Shown while there is room.
    folded: String,
}

pub fn render(review: &Review<'_>, outline: &Outline<'_>, summary: &str, expand: bool) -> String {
    let writer = Writer { review, expand };
    let mut items: Vec<_> = outline.causes.iter().map(|cause| writer.cause(cause)).collect();
    items.extend(writer.update(outline));
    items.extend(review.notes.iter().map(|note| writer.note(note)));
    items.extend(outline.documentation().zip(outline.documented.first()).map(
        |(message, first)| Item {
            group: Group::of(first),
            line: format!("- {}\n", prose(&message)),
            folded: String::new(),
        },
    ));
    items.sort_by_key(|item| item.group);

    let sides = review.sides_line(|label| code(&cut(label, 200)));
    let mut out = format!("**{}**\n\nFrom {sides}.\n", escape(summary));
    let left_out = fit(&mut items, COMMENT_BUDGET - FRAME_BYTES - out.len());
    for items in items.chunk_by(|a, b| a.group == b.group) {
        let list: String =
            items.iter().flat_map(|item| [item.line.as_str(), &item.folded]).collect();
        out += &match items[0].group {
            Group::Safe => {
                format!("\n<details><summary>Safe changes</summary>\n\n{list}\n</details>\n")
            }
            Group::New if outline.is_long => {
                format!("\n<details><summary>New API</summary>\n\n{list}\n</details>\n")
            }
            group => format!("\n### {}\n\n{list}", group.title()),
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

struct Writer<'a> {
    review: &'a Review<'a>,
    expand: bool,
}

impl Writer<'_> {
    fn cause(&self, cause: &Cause<'_>) -> Item {
        let (place, places) =
            cause.only().map_or_else(|| places(cause), |only| (place(only), String::new()));
        let change = cause.first();
        let mut fields: Vec<_> = change.fields.iter().take(MOST_FIELDS).filter_map(field).collect();
        if change.fields.len() > MOST_FIELDS {
            fields.push(format!(
                "- and {}\n",
                count(change.fields.len() - MOST_FIELDS, "more field")
            ));
        }
        let more = fields.split_off(fields.len().min(OPEN_FIELDS)).concat();
        let more = if more.is_empty() { more } else { more + "\n" };
        let finding = change.finding();
        let inside =
            more + &places + &advice(&finding) + &self.witness(cause) + &self.waiver(cause.offer());
        let mut item = item(cause.group(), &finding, &place, &cause.message, &inside);
        item.folded
            .insert_str(0, &fields.iter().map(|line| format!("  {line}")).collect::<String>());
        item
    }

    fn note(&self, note @ Note { finding, .. }: &Note) -> Item {
        let places = [file_position(finding), subject(finding)].into_iter().flatten();
        let place = places.map(|place| code(&place)).collect::<Vec<_>>().join(" ");
        let inside = advice(finding) + &self.waiver(Offer::for_note(finding));
        item(Group::of_note(note), finding, &place, &finding.message, &inside)
    }

    fn waiver(&self, offer: Option<Offer>) -> String {
        let Some(offer) = offer else { return String::new() };
        let (file, yaml) = (code(&self.review.config_file), format!("waivers:\n- {offer}\n"));
        format!("If it is intended, waive it in {file}:\n\n{}\n", fenced("yaml", &yaml))
    }

    fn witness(&self, cause: &Cause<'_>) -> String {
        let shown =
            cause.first().witness.as_ref().and_then(|it| self.review.witness_yaml(it, self.expand));
        shown
            .map(|(caption, yaml)| format!("{caption}\n\n{}\n", fenced("yaml", &yaml)))
            .unwrap_or_default()
    }

    fn update(&self, outline: &Outline<'_>) -> Option<Item> {
        let worst = outline.update.first()?;
        let (extent, message) = outline.update_headline();
        let part = |cause: &Cause<'_>| {
            let (field, places) = (code(&cause.kubernetes_field()), cause.occurrences.len());
            format!(
                "- {field} ×{places}: {} (`{}`)\n",
                prose(&cause.message),
                cause.first().rule.id
            )
        };
        let (safe, severe): (Vec<_>, Vec<_>) =
            outline.update.iter().partition(|it| it.group().is_safe());
        let finding = Finding::new(&KUBERNETES_TYPE_UPDATED, "");
        let safe: String = safe.into_iter().map(part).chain(["\n".into()]).collect();
        let inside = self.witness(worst) + &self.waiver(outline.update_offer()) + safe.trim_start();
        let mut item =
            item(worst.group(), &finding, &format!("**{}**", escape(&extent)), &message, &inside);
        item.folded.insert_str(
            0,
            &severe.into_iter().map(|it| format!("  {}", part(it))).collect::<String>(),
        );
        Some(item)
    }
}

fn place(one: &Occurrence<'_>) -> String {
    let versions = Some(escape(&one.versions().join(", "))).filter(|it| !it.is_empty());
    let parts = [Some(code(one.crd())), versions, one.field().map(|path| code(&path.to_string()))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The first few places, and if there are more a list of all.
fn places(cause: &Cause<'_>) -> (String, String) {
    let places = cause.places();
    let shown: Vec<_> = places.iter().take(OPEN_PLACES).map(|(path, _)| code(path)).collect();
    let place = format!("**{}**: {}", escape(&cause.extent()), shown.join(", "));
    if places.len() <= OPEN_PLACES {
        return (place, String::new());
    }
    let list = places.iter().map(|(path, remark)| format!("- {} {}\n", code(path), escape(remark)));
    (place + " and more", list.collect::<String>() + "\n")
}

/// `None` if the change's message says it all.
fn field(field: &NewField) -> Option<String> {
    let description = description::markdown(&cut(&description_line(field), DESCRIPTION_CHARS), " ");
    let is_plain = field.constraints.is_empty() && !field.has_type_detail;
    if field.path.is_root() && description.is_empty() && is_plain {
        return None;
    }
    let name = if field.path.is_root() { String::new() } else { code(&field.name()) + " " };
    let facts: Vec<_> =
        [field.type_name.clone()].into_iter().chain(field.terms()).map(|it| prose(&it)).collect();
    let dash = if description.is_empty() { "" } else { " – " };
    Some(format!("- {name}{}{dash}{description}\n", facts.join(", ")))
}

fn advice(finding: &Finding) -> String {
    let help = finding.help.iter().map(|help| format!("Next step: {}\n\n", prose(help)));
    help.chain(finding.detail.iter().map(|detail| fenced("diff", detail) + "\n")).collect()
}

fn item(group: Group, finding: &Finding, place: &str, message: &str, inside: &str) -> Item {
    let line = format!("- {place}: {} (`{}`)\n", prose(message), finding.rule.id);
    let folded = if inside.is_empty() { String::new() } else { details(inside) + "\n" };
    Item { group, line, folded }
}
