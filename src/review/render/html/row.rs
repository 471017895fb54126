//! One field in the tree, with what it was and what it is.

use std::collections::BTreeSet;

use crdsmith_core::model::Schema;
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::{count, cut};
use crdsmith_diff::Change;
use crdsmith_diff::constraints::Markup;
use crdsmith_diff::new_api::type_name;

use super::causes::Links;
use super::markup::{self, description, escape, link, prose, word_diff};
use super::schemas::{Subtree, Tree, list};
use crate::review::render::outline::Group;

/// How much of a description a brief page shows, and how many words around a change in one.
const BRIEF_CHARS: usize = 400;
const BRIEF_WORDS: usize = 4;

/// A new subtree starts unfolded up to this much markup, which is about a dozen fields.
const SHORT_BYTES: usize = 5_000;

#[derive(Clone, Copy, PartialEq)]
pub struct Field<'a> {
    pub schema: &'a Schema,
    pub required: bool,
}

impl<'a> Field<'a> {
    pub fn of(parent: &'a Schema, key: &str) -> Option<Self> {
        Some(Self { schema: parent.properties.get(key)?, required: parent.requires(key) })
    }

    fn terms(self) -> Vec<String> {
        let required = self.required.then(|| "required".to_owned());
        let default = self.schema.default.as_ref().map(|value| format!("default `{value}`"));
        required.into_iter().chain(default).chain(Markup::PLAIN.constraints(self.schema)).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum State<'a> {
    Kept,
    Added,
    Removed,
    /// The place that the field left.
    MovedTo(&'a FieldPath),
    /// The place at which it arrived, and how severe the move is.
    MovedFrom(&'a FieldPath, Group),
}

pub struct Row<'a> {
    pub name: &'a str,
    pub id: &'a str,
    /// OLD's and NEW's.
    pub fields: [Option<Field<'a>>; 2],
    pub state: State<'a>,
    pub changes: Vec<&'a Change>,
    /// The group of the change that added or removed it, or a parent.
    pub inherited: Option<Group>,
    pub is_root: bool,
}

impl Row<'_> {
    pub fn render(&self, tree: &Tree<'_>, children: Vec<Subtree>) -> Subtree {
        let [old, new] = [self.fields[0].or(self.fields[1]), self.fields[1].or(self.fields[0])];
        let texts = [old, new]
            .map(|field| field.and_then(|it| it.schema.description.as_deref()).unwrap_or_default());
        let is_reworded = texts[0] != texts[1];
        let mut groups: BTreeSet<_> = self.changes.iter().map(|change| Group::of(change)).collect();
        if let State::MovedFrom(_, group) = self.state {
            groups.insert(group);
        }
        let below = children.iter().filter_map(|child| child.worst).min();
        let worst = below.into_iter().chain(groups.first().copied()).min();
        let mut causes: BTreeSet<_> = children.iter().flat_map(|it| &it.causes).copied().collect();
        let is_own_change = self.state != State::Kept || is_reworded || !groups.is_empty();
        let is_changed = is_own_change || children.iter().any(|child| child.is_changed);
        groups.extend(self.inherited.into_iter().chain(is_reworded.then_some(Group::Safe)));

        let is_brief = tree.page.is_brief;
        let mut head = format!("<b>{}</b>", escape(self.name));
        if !self.is_root {
            head += &types([old, new]);
        }
        let has_terms =
            (!is_brief && !is_changed) || self.state != State::Kept || !self.changes.is_empty();
        let [short_terms, long_terms] =
            if has_terms { terms([old, new]) } else { Default::default() };
        head += &short_terms;
        head += &self.other_end(tree);
        if let Some(group) = below.filter(|_| !causes.is_empty()) {
            head += &format!(
                " <span class=\"tally below {}\">{}</span>",
                group.word(),
                count(causes.len(), "change")
            );
        }
        // On a brief page the script adds the other links and ids.
        let mut attributes = String::new();
        if !is_brief {
            head += &link(self.id, "class=\"self\" aria-label=\"Link to this field\"", "#");
        }
        if !is_brief
            || self.is_root
            || self.id.ends_with(']')
            || !self.changes.is_empty()
            || matches!(self.state, State::MovedFrom(..))
        {
            attributes += &format!(" id=\"{}\"", escape(self.id));
        }
        if is_own_change {
            let levels: Vec<_> = groups.iter().map(|group| group.word()).collect();
            attributes +=
                &format!(" class=\"{}\" data-level=\"{}\"", self.class(), levels.join(" "));
        }
        // What may be long comes last, so that a link shows the name and the findings.
        let about = finding_links(&self.changes, tree.page.links)
            + &long_terms
            + &self.text(texts, is_brief, is_changed);
        let html = if children.is_empty() {
            format!("<li{attributes}><p>{head}</p>{about}")
        } else {
            let is_short =
                children.iter().map(|child| child.html.len()).sum::<usize>() < SHORT_BYTES;
            let shows_inside = match self.state {
                State::Added => is_short,
                State::Removed => false,
                _ => !is_brief && children.iter().any(|child| child.is_changed),
            };
            let unfolds = below.is_some_and(|group| group <= tree.page.unfolds)
                || (tree.page.unfolds == Group::Safe && shows_inside)
                || (self.is_root && is_changed);
            let open = if unfolds { " open" } else { "" };
            // What a folded field's own findings say stays in sight.
            format!(
                "<li{attributes}><details{open}><summary><p>{head}</p>{about}</summary>{}</details>",
                list(children)
            )
        };
        causes.extend(self.changes.iter().map(|change| tree.page.links[&change.index].cause()));
        Subtree { html, is_changed, worst, causes }
    }

    fn class(&self) -> &'static str {
        match self.state {
            State::Kept if self.changes.is_empty() => "reworded",
            State::Kept => "changed",
            State::Added => "added",
            State::Removed => "removed",
            State::MovedTo(_) => "moved left",
            State::MovedFrom(..) => "moved arrived",
        }
    }

    fn other_end(&self, tree: &Tree<'_>) -> String {
        let (words, path) = match self.state {
            State::MovedTo(path) => ("moved to", path),
            State::MovedFrom(path, _) => ("moved here from", path),
            _ => return String::new(),
        };
        link(
            &tree.id(path),
            "class=\"end\"",
            &format!("{words} {}", markup::path(&path.to_string())),
        )
    }

    fn text(&self, [old, new]: [&str; 2], is_brief: bool, is_changed: bool) -> String {
        let text = match self.state {
            State::MovedTo(_) => String::new(),
            _ if old != new => word_diff(old, new, if is_brief { BRIEF_WORDS } else { usize::MAX }),
            State::Kept if is_brief || is_changed => String::new(),
            _ if is_brief => description(&cut(new, BRIEF_CHARS)),
            _ => description(new),
        };
        if text.is_empty() { text } else { format!("<div class=\"text\">{text}</div>") }
    }
}

/// What each change is, as a link to its card.
pub fn finding_links(changes: &[&Change], links: &Links) -> String {
    let one = |change: &&Change| {
        let group = Group::of(change).word();
        let what = if change.moved_to().is_some() { &change.effect } else { &change.what };
        link(
            &links[&change.index].id(),
            &format!("class=\"finding {group}\""),
            &format!("<em>{group}</em> {}", prose(&change.title(what))),
        )
    };
    changes.iter().map(one).collect()
}

fn types(fields: [Option<Field<'_>>; 2]) -> String {
    match fields.map(|field| field.map(|it| escape(&type_name(it.schema))).unwrap_or_default()) {
        [old, new] if old == new => format!(" <i>{new}</i>"),
        [old, new] => format!(" <i><del>{old}</del> <ins>{new}</ins></i>"),
    }
}

/// The short constraints, and the long ones.
fn terms(fields: [Option<Field<'_>>; 2]) -> [String; 2] {
    let [old, new] = fields.map(|field| field.map(Field::terms).unwrap_or_default());
    let lost = old.iter().filter(|term| !new.contains(term)).map(|term| ("del", term));
    let now = new.iter().map(|term| (if old.contains(term) { "span" } else { "ins" }, term));
    let (mut short, mut long) = (String::new(), String::new());
    for (tag, term) in lost.chain(now) {
        *(if markup::is_long(term) { &mut long } else { &mut short }) += &markup::term(tag, term);
    }
    [short, if long.is_empty() { long } else { format!("<div class=\"terms\">{long}</div>") }]
}
