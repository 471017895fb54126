//! A review as one page that loads nothing: the verdict, its causes, and the schemas.
//!
//! All of it is in the markup. The script only adds search, filters, keys and the lines of moves.

mod causes;
mod markup;
mod panes;
mod row;
mod schemas;

use std::collections::BTreeSet;

use crdsmith_core::wording::count;

use self::causes::Cards;
use self::markup::{code, escape};
use super::outline::{Group, Outline};
use crate::review::Review;

/// Above this many fields, the page is brief about what did not change or repeats.
const MOST_FIELDS: usize = 2_500;

pub fn render(review: &Review<'_>, outline: &Outline<'_>, expand: bool) -> String {
    let is_brief = !expand && field_count(review) > MOST_FIELDS;
    let cards = Cards::new(review, outline, is_brief, expand);
    let schemas = schemas::render(review, &cards.links, is_brief);
    let (group, verdict) = verdict(review, outline);
    let summary = review.summary(|group| cards.count(group));
    let (group, summary, sides) = (group.word(), escape(&summary), review.sides_line(code));
    let (toolbar, causes) = (toolbar(review, &cards), cards.html());
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{verdict} · CRD review</title>
<style>
{style}</style>
<header class="{group}">
<p class="label">CRD review</p>
<h1>{verdict}</h1>
<p>{summary}. From {sides}.</p>
</header>
{toolbar}
<main>
<p id="nothing" role="status" hidden>Nothing matches.</p>
{causes}
<section id="schemas">
<h2>Schema <span class="legend"><span class="added">added</span><span class="removed">removed</span><span class="changed">changed</span><span class="moved">moved</span></span></h2>
{schemas}</section>
</main>
<script type="module">
{script}</script>
</html>
"#
    )
}

fn field_count(review: &Review<'_>) -> usize {
    let count_in = |crds: Vec<&crdsmith_core::model::Crd>| {
        let mut fields = 0;
        let roots = crds.into_iter().flat_map(|crd| &crd.spec.versions).filter_map(|it| it.root());
        roots.for_each(|root| root.walk(&mut |_, node| fields += node.properties.len()));
        fields
    };
    count_in(review.sides.old.crds()).max(count_in(review.sides.new.crds()))
}

fn verdict(review: &Review<'_>, outline: &Outline<'_>) -> (Group, String) {
    let notes = |group| review.notes.iter().filter(|note| Group::of_note(note) == group).count();
    let (breaking, risky) =
        (outline.count(Group::Breaking), outline.count(Group::Risky) + notes(Group::Risky));
    match (breaking, notes(Group::Breaking), risky) {
        (1.., 0, _) => (Group::Breaking, count(breaking, "breaking change")),
        (1.., errors, _) => {
            let (breaking, errors) = (count(breaking, "breaking change"), count(errors, "error"));
            (Group::Breaking, format!("{breaking} and {errors}"))
        }
        (_, errors @ 1.., _) => {
            (Group::Breaking, format!("No breaking changes, but {}", count(errors, "error")))
        }
        (.., 1..) => (Group::Risky, format!("No breaking changes, {risky} to check")),
        _ if review.changes.is_empty() => (Group::New, "No changes".into()),
        _ if outline.count(Group::Accepted) > 0 => {
            (Group::New, "No breaking changes but those accepted".into())
        }
        _ => (Group::New, "No breaking changes".into()),
    }
}

/// It is hidden until the script shows it.
fn toolbar(review: &Review<'_>, cards: &Cards) -> String {
    let button = |group: Group| {
        let (word, title, number) = (group.word(), group.title(), cards.count(group));
        format!(r#"<button class="{word}" value="{word}">{title} <b>{number}</b></button>"#)
    };
    let buttons = Group::ALL.map(button).concat();
    let sides = [&review.sides.old, &review.sides.new];
    let crds = sides.iter().flat_map(|side| side.crds()).map(|crd| crd.name());
    let names: BTreeSet<_> = crds.chain(review.changes.iter().map(|it| it.crd.as_str())).collect();
    let options: String =
        names.iter().map(|name| format!("<option>{}</option>", escape(name))).collect();
    let is_hidden = if names.len() > 1 { "" } else { " hidden" };
    format!(
        r##"<nav hidden aria-label="Filters">
<input id="search" type="search" placeholder="Search fields and findings" aria-label="Search" autocomplete="off">
<span id="levels" role="group" aria-label="Levels">{buttons}</span>
<select id="crd" aria-label="CRD" autocomplete="off"{is_hidden}><option value="">All CRDs</option>{options}</select>
<a href="#schemas">Schema ↓</a>
<button id="theme" aria-label="Switch between light and dark" title="Light or dark">◐</button>
<p class="status"><span id="status" role="status"></span><span class="keys"><kbd>/</kbd> search <kbd>j</kbd><kbd>k</kbd> next and previous <kbd>←</kbd><kbd>→</kbd> fold and unfold <kbd>Esc</kbd> clear filters</span></p>
</nav>"##
    )
}
