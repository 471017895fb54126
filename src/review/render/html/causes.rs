//! A card for each cause: what changed, whom it affects, a witness, and the next step.

use std::collections::{BTreeSet, HashMap};

use crdsmith_core::finding::{Rule, file_position, subject};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::{count, cut};
use crdsmith_diff::new_api::NewField;
use crdsmith_diff::rules::{DESCRIPTION_CHANGED, KUBERNETES_TYPE_UPDATED};
use crdsmith_diff::{Change, Kind};

use super::markup::{self, code, description, escape, id, link, prose, sentence};
use super::panes::{diff_block, move_diagram, next_step, waiver_block, yaml_block};
use crate::review::offer::Offer;
use crate::review::render::outline::{Cause, Group, Occurrence, Outline, split_move};
use crate::review::{Note, Review};

/// Up to this many breaking and risky cards start unfolded.
const MOST_OPEN: usize = 3;

/// How many places and new fields a card lists on a brief page. The schema has them all.
const MOST_LISTED: usize = 12;

/// The id of the card that tells of each change, by the change's index.
pub type Links = HashMap<usize, String>;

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
    links: Links,
    cards: usize,
}

impl Cards {
    pub fn new(review: &Review<'_>, outline: &Outline<'_>, is_brief: bool, expand: bool) -> Self {
        let opens = outline.count(Group::Breaking) + outline.count(Group::Risky) <= MOST_OPEN;
        let most_listed = if is_brief { MOST_LISTED } else { usize::MAX };
        let mut writer =
            Writer { review, most_listed, expand, opens, links: Links::new(), cards: 0 };
        let mut cards: Vec<_> = outline
            .causes
            .iter()
            .map(|cause| (cause.group(), writer.cause(cause, false)))
            .collect();
        cards.extend(writer.update(outline));
        cards.extend(writer.documentation(outline));
        cards.extend(review.notes.iter().map(|note| (Group::of_note(note), writer.note(note))));
        cards.sort_by_key(|(group, _)| *group);
        Self { cards, links: writer.links }
    }

    pub fn count(&self, group: Group) -> usize {
        self.cards.iter().filter(|(own, _)| *own == group).count()
    }

    pub fn html(&self) -> String {
        let section = |cards: &[(Group, String)]| {
            let (group, number) = (cards[0].0, cards.len());
            let open = if group <= Group::Risky || self.cards.len() <= 20 { " open" } else { "" };
            let cards: String = cards.iter().map(|(_, html)| html.as_str()).collect();
            let (word, title) = (group.word(), group.title());
            format!(
                "<details class=\"group {word}\"{open}><summary><h2>{title} <b>{number}</b></h2></summary>\n<div>{cards}</div></details>\n"
            )
        };
        self.cards.chunk_by(|a, b| a.0 == b.0).map(section).collect()
    }
}

impl Writer<'_> {
    fn card<'c>(&mut self, card: Card<'_>, changes: impl Iterator<Item = &'c Change>) -> String {
        let Card { group, rule, crds, subject, context, what, body } = card;
        self.cards += 1;
        let id = format!("finding-{}", self.cards);
        self.links.extend(changes.map(|change| (change.index, id.clone())));
        let open = if self.opens && group <= Group::Risky { " open" } else { "" };
        let (word, crds) = (group.word(), escape(&crds.into_iter().collect::<Vec<_>>().join(" ")));
        let about =
            if group.is_safe() { String::new() } else { format!(" {}", prose(rule.explanation)) };
        let (context, rule) = (escape(&context), link(&id, "", &code(rule.id)));
        format!(
            "<details class=\"card {word}\" id=\"{id}\" data-level=\"{word}\" data-crds=\"{crds}\"{open}>\
             <summary><span class=\"subject\">{subject}</span> <span class=\"context\">{context}</span> \
             <span class=\"what\">{what}</span></summary>\
             <div class=\"body\">{body}<p class=\"rule\">{rule}{about}</p></div></details>\n"
        )
    }

    /// With `is_part`, it is one part of an update of Kubernetes' types.
    fn cause(&mut self, cause: &Cause<'_>, is_part: bool) -> String {
        let change = cause.first();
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
        let mut body =
            format!("<p>{}</p>{}", sentence(&change.consequence()), move_diagram(change));
        body.extend(change.detail.iter().map(|detail| diff_block(detail)));
        body += &self.fields(&change.fields);
        let mut panes = String::new();
        if let Some((caption, yaml)) =
            change.witness.as_ref().and_then(|it| self.review.witness_yaml(it, self.expand))
        {
            panes += &format!("<div><h3>Witness</h3><p>{caption}</p>{}</div>", yaml_block(&yaml));
        }
        let places = self.places(&cause.occurrences);
        let step =
            if is_part { String::new() } else { next_step(cause) + &self.waiver(cause.offer()) };
        body +=
            &format!("<div class=\"panes\">{panes}<div>{step}<h3>Where</h3>{places}</div></div>");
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
        let parts: String = outline.update.iter().map(|cause| self.cause(cause, true)).collect();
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

    fn places(&self, occurrences: &[Occurrence<'_>]) -> String {
        let all: Vec<_> = occurrences
            .iter()
            .flat_map(|one| one.in_versions.iter().map(move |change| (one, *change)))
            .collect();
        let place = |(one, change): &(&Occurrence<'_>, &Change)| {
            let (version, path) =
                (change.version.as_deref(), one.field().cloned().unwrap_or_default());
            let label = one.field().map_or_else(|| change.crd.clone(), FieldPath::to_string);
            let position =
                change.source.as_ref().or(change.position.as_ref()).filter(|_| all.len() == 1);
            let position = position.map(|it| {
                format!(
                    " · {}{}",
                    it.file,
                    it.line.map(|line| format!(":{line}")).unwrap_or_default()
                )
            });
            let plural = change.crd.split('.').next().unwrap_or_default();
            let context =
                format!("{plural} {}{}", version.unwrap_or_default(), position.unwrap_or_default());
            format!(
                "<li>{} <small>{}</small>",
                link(&id(&change.crd, version, &path), "", &code(&label)),
                escape(&context)
            )
        };
        let shown: String = all.iter().take(self.most_listed).map(place).collect();
        format!("<ul class=\"places\">{shown}</ul>{}", self.rest(all.len(), "more place"))
    }

    fn fields(&self, fields: &[NewField]) -> String {
        let row = |field: &NewField| {
            let name = if field.path.is_root() {
                "itself".into()
            } else {
                markup::path(&field.path.to_string())
            };
            let terms: String = field
                .terms()
                .map(|term| format!(" <span class=\"term\">{}</span>", prose(&term)))
                .collect();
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
        if rows.is_empty() {
            rows
        } else {
            format!("<dl>{rows}</dl>{}", self.rest(fields.len(), "more field"))
        }
    }

    fn rest(&self, all: usize, noun: &str) -> String {
        match all.saturating_sub(self.most_listed) {
            0 => String::new(),
            rest => format!("<p><small>The schema below has {}.</small></p>", count(rest, noun)),
        }
    }
}
