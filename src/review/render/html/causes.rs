//! A card for each cause: what changed, whom it affects, a witness, and the next step.

use std::collections::{BTreeSet, HashMap};

use crdsmith_core::finding::{Rule, file_position, subject};
use crdsmith_core::wording::{count, cut};
use crdsmith_diff::new_api::NewField;
use crdsmith_diff::rules::{DESCRIPTION_CHANGED, KUBERNETES_TYPE_UPDATED};
use crdsmith_diff::{Change, Kind};

use super::markup::{self, code, description, escape, link, prose, sentence};
use super::panes::{diff_block, move_diagram, next_step, places, waiver_block, yaml_block};
use crate::review::offer::Offer;
use crate::review::render::outline::{Cause, Group, Occurrence, Outline, split_move};
use crate::review::{Note, Review};

/// Up to this many breaking and risky cards start unfolded.
const MOST_OPEN: usize = 3;

/// How many new fields a card lists on a brief page. The schema has them all.
const MOST_LISTED: usize = 12;

/// The card that tells of each change, by the change's index.
pub type Links = HashMap<usize, Link>;

#[derive(Clone, Copy)]
pub struct Link {
    card: usize,
    /// The parts of an update of Kubernetes' types have cards of their own, and are one cause.
    is_part: bool,
}

impl Link {
    pub fn id(self) -> String {
        format!("finding-{}", self.card)
    }

    /// The same for all changes of one cause.
    pub fn cause(self) -> Option<usize> {
        (!self.is_part).then_some(self.card)
    }
}

pub struct Cards {
    cards: Vec<(Group, String)>,
    pub links: Links,
}

struct Card<'a> {
    group: Group,
    rule: &'static Rule,
    crds: BTreeSet<&'a str>,
    subject: String,
    /// Where the subject is.
    context: String,
    what: String,
    body: String,
}

struct Writer<'a> {
    review: &'a Review<'a>,
    most_listed: usize,
    expand: bool,
    opens: bool,
    /// Whether it is writing the parts of an update of Kubernetes' types.
    is_in_update: bool,
    links: Links,
    cards: usize,
}

impl Cards {
    pub fn new(review: &Review<'_>, outline: &Outline<'_>, is_brief: bool, expand: bool) -> Self {
        let opens = outline.count(Group::Breaking) + outline.count(Group::Risky) <= MOST_OPEN;
        let most_listed = if is_brief { MOST_LISTED } else { usize::MAX };
        let mut writer = Writer {
            review,
            most_listed,
            expand,
            opens,
            is_in_update: false,
            links: Links::new(),
            cards: 0,
        };
        let mut cards: Vec<_> =
            outline.causes.iter().map(|cause| (cause.group(), writer.cause(cause))).collect();
        cards.extend(writer.update(outline));
        cards.extend(writer.documentation(outline));
        cards.extend(review.notes.iter().map(|note| (Group::of_note(note), writer.note(note))));
        Self { cards, links: writer.links }
    }

    pub fn count(&self, group: Group) -> usize {
        self.cards.iter().filter(|(own, _)| *own == group).count()
    }

    /// An empty group is there too, since a filter may move the update of Kubernetes' types into it.
    pub fn html(&self) -> String {
        let section = |group: Group| {
            let cards = self.cards.iter().filter(|(own, _)| *own == group);
            let cards: String = cards.map(|(_, html)| html.as_str()).collect();
            let open = if group <= Group::Risky || self.cards.len() <= 20 { " open" } else { "" };
            let hidden = if cards.is_empty() { " hidden" } else { "" };
            let (word, title, number) = (group.word(), group.title(), self.count(group));
            format!(
                "<details class=\"group {word}\" id=\"group-{word}\"{open}{hidden}><summary><h2>{title} <b>{number}</b></h2></summary>\n<div>{cards}</div></details>\n"
            )
        };
        Group::ALL.map(section).concat()
    }
}

impl Writer<'_> {
    fn card<'c>(&mut self, card: Card<'_>, changes: impl Iterator<Item = &'c Change>) -> String {
        let Card { group, rule, crds, subject, context, what, body } = card;
        self.cards += 1;
        let own = Link { card: self.cards, is_part: self.is_in_update };
        self.links.extend(changes.map(|change| (change.index, own)));
        let id = own.id();
        let documents = if rule == &DESCRIPTION_CHANGED { " data-documents" } else { "" };
        let open = if self.opens && group <= Group::Risky { " open" } else { "" };
        let (word, crds) = (group.word(), escape(&crds.into_iter().collect::<Vec<_>>().join("\n")));
        let about =
            if group.is_safe() { String::new() } else { format!(" {}", prose(rule.explanation)) };
        let (context, rule) = (escape(&context), link(&id, "", &code(rule.id)));
        format!(
            "<details class=\"card {word}\" id=\"{id}\" data-level=\"{word}\" data-crds=\"{crds}\"{documents}{open}>\
             <summary><span class=\"subject\">{subject}</span> <span class=\"context\">{context}</span> \
             <span class=\"what\">{what}</span></summary>\
             <div class=\"body\">{body}<p class=\"rule\">{rule}{about}</p></div></details>\n"
        )
    }

    fn cause(&mut self, cause: &Cause<'_>) -> String {
        let (change, is_part) = (cause.first(), self.is_in_update);
        let (subject, context) = match (cause.shared_path(), cause.only()) {
            _ if is_part => (cause.kubernetes_field(), cause.extent()),
            (Some(path), Some(only)) => {
                (path, format!("{} {}", only.crd(), only.versions().join(", ")))
            }
            (None, Some(only)) => (only.crd().to_owned(), only.versions().join(", ")),
            (path, None) => (
                path.unwrap_or_else(|| {
                    cause
                        .places()
                        .into_iter()
                        .map(|(names, _)| names)
                        .collect::<Vec<_>>()
                        .join(", ")
                }),
                cause.extent(),
            ),
        };
        let what = match &change.kind {
            Kind::Moved { from, to } if cause.only().is_none() => {
                format!("moved to `…{}`", split_move(from, to).1[1])
            }
            _ => change.what.clone(),
        };
        let mut body = format!("<p>{}</p>{}", sentence(&change.consequence()), move_diagram(cause));
        body.extend(change.detail.iter().map(|detail| diff_block(detail)));
        body += &self.fields(&change.fields);
        let mut panes = String::new();
        if let Some((caption, yaml)) =
            change.witness.as_ref().and_then(|it| self.review.witness_yaml(it, self.expand))
        {
            panes += &format!("<div><h3>Witness</h3><p>{caption}</p>{}</div>", yaml_block(&yaml));
        }
        let places = places(&cause.occurrences);
        let step =
            if is_part { String::new() } else { next_step(cause) + &self.waiver(cause.offer()) };
        body += &format!("<div class=\"panes\">{panes}<div>{places}{step}</div></div>");
        let crds = cause.occurrences.iter().map(Occurrence::crd).collect();
        let card = Card {
            group: cause.group(),
            rule: change.rule,
            crds,
            subject: markup::path(&subject),
            context,
            what: prose(&change.title(&what)),
            body,
        };
        self.card(card, cause.changes())
    }

    fn update(&mut self, outline: &Outline<'_>) -> Option<(Group, String)> {
        let group = outline.update.first()?.group();
        let (context, what) = outline.update_headline();
        let step = self.waiver(outline.update_offer());
        self.is_in_update = true;
        let parts: String = outline.update.iter().map(|cause| self.cause(cause)).collect();
        self.is_in_update = false;
        let crds = outline
            .update
            .iter()
            .flat_map(|cause| &cause.occurrences)
            .map(Occurrence::crd)
            .collect();
        let (subject, body) =
            ("Kubernetes' own types".into(), format!("{step}<div class=\"parts\">{parts}</div>"));
        let card =
            Card { group, rule: &KUBERNETES_TYPE_UPDATED, crds, subject, context, what, body };
        Some((group, self.card(card, std::iter::empty())))
    }

    fn documentation(&mut self, outline: &Outline<'_>) -> Option<(Group, String)> {
        let (what, group) = (outline.documentation()?, Group::of(outline.documented.first()?));
        let crds = outline.documented.iter().map(|change| change.crd.as_str()).collect();
        let body = "<p>The schema below marks the words that changed.</p>".into();
        let card = Card {
            group,
            rule: &DESCRIPTION_CHANGED,
            crds,
            subject: "Descriptions".into(),
            context: String::new(),
            what,
            body,
        };
        Some((group, self.card(card, outline.documented.iter().copied())))
    }

    fn note(&mut self, note @ Note { finding, .. }: &Note) -> String {
        let mut body: String = finding.detail.iter().map(|detail| diff_block(detail)).collect();
        body.extend(
            finding.help.iter().map(|help| format!("<h3>Next step</h3><p>{}</p>", sentence(help))),
        );
        body += &self.waiver(Offer::for_note(finding));
        let card = Card {
            group: Group::of_note(note),
            rule: finding.rule,
            crds: finding.crd.as_deref().into_iter().collect(),
            subject: markup::path(&subject(finding).unwrap_or_default()),
            context: file_position(finding).unwrap_or_default(),
            what: prose(&finding.message),
            body,
        };
        self.card(card, std::iter::empty())
    }

    fn waiver(&self, offer: Option<Offer>) -> String {
        waiver_block(offer, &self.review.config_file)
    }

    fn fields(&self, fields: &[NewField]) -> String {
        let row = |field: &NewField| {
            let name = if field.path.is_root() {
                "itself".into()
            } else {
                markup::path(&field.path.to_string())
            };
            let terms: String = field.terms().map(|term| markup::term("span", &term)).collect();
            let text = cut(
                field.description.as_deref().unwrap_or_default(),
                self.most_listed.saturating_mul(60),
            );
            format!(
                "<dt>{name}<dd><i>{}</i>{terms}<p>{}</p>",
                escape(&field.type_name),
                description(&text)
            )
        };
        let rows: String = fields.iter().take(self.most_listed).map(row).collect();
        match fields.len().saturating_sub(self.most_listed) {
            _ if rows.is_empty() => rows,
            0 => format!("<dl>{rows}</dl>"),
            rest => format!(
                "<dl>{rows}</dl><small>The schema below has {}.</small>",
                count(rest, "more field")
            ),
        }
    }
}
