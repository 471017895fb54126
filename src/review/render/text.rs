//! A review for a terminal: a tree for each CRD, then what repeats across them.

use std::collections::HashSet;
use std::fmt::Write;

use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::wording::{count, cut, inert};
use crdsmith_diff::Change;
use crdsmith_diff::rules::{DESCRIPTION_CHANGED, KUBERNETES_TYPE_UPDATED};
use crdsmith_diff::witness::Witness;
use serde_json::Value;

use super::outline::{Cause, Group, Occurrence, Outline};
use super::tree::{Branch, Tree};
use super::{field_lines, witness};
use crate::report::text::{self, BOLD, DIM, diff_line, level_style};
use crate::review::Review;
use crate::review::offer::Offer;

/// In a report with more witnesses than this, they wait for `--all`.
const MOST_WITNESSES: usize = 10;
const MOST_LINES: usize = 24;
/// Of a new field and those below it, in a long report.
const MOST_FIELDS: usize = 5;
const MOST_COLUMNS: usize = 200;

struct Page<'a> {
    out: String,
    expand: bool,
    is_long: bool,
    shows_witnesses: bool,
    /// Advice is given once.
    advised: HashSet<&'a str>,
    has_folded: bool,
}

pub fn render<'a>(
    review: &Review<'_>,
    outline: &'a Outline<'a>,
    summary: &str,
    expand: bool,
) -> String {
    let causes = || outline.causes.iter().chain(&outline.update);
    let shows_witnesses = expand
        || causes().filter(|it| shown_witness(it.first()).is_some()).count() <= MOST_WITNESSES;
    let has_folded = !shows_witnesses || causes().any(|cause| cause.only().is_none());
    let (out, advised, is_long) = (String::new(), HashSet::new(), outline.is_long);
    let mut page = Page { out, expand, is_long, shows_witnesses, advised, has_folded };
    if outline.is_long {
        page.part(outline, Some("To review"), |group| !group.is_safe());
        page.part(outline, Some("Safe"), Group::is_safe);
    } else {
        page.part(outline, None, |_| true);
    }
    if let Some((message, first)) = outline.documentation().zip(outline.documented.first()) {
        let _ = writeln!(page.out, "{} {message}\n", tag(first.level, &DESCRIPTION_CHANGED));
    }
    for note in &review.notes {
        page.out += &text::finding(&note.finding);
        if let Some(offer) = Offer::for_note(&note.finding).filter(|_| expand) {
            let _ = writeln!(page.out, "  {}", waiver_line(&offer));
        }
        page.out.push('\n');
    }
    let _ = writeln!(
        page.out,
        "{BOLD}{summary}{BOLD:#}\n{DIM}from {}{DIM:#}",
        review.sides_line(one_line)
    );
    if page.has_folded {
        let _ = writeln!(page.out, "{DIM}--all shows every place, witness and waiver{DIM:#}");
    }
    page.out
}

fn tag(level: Level, rule: &Rule) -> String {
    let style = level_style(level);
    format!("{style}{level}[{}]{style:#}", rule.id)
}

fn waiver_line(offer: &Offer) -> String {
    format!("{DIM}waiver:{DIM:#} {}", one_line(&offer.to_string()))
}

fn one_line(text: &str) -> String {
    inert(text).replace('\n', " ")
}

impl<'a> Page<'a> {
    fn part(&mut self, outline: &'a Outline<'a>, title: Option<&str>, belongs: fn(Group) -> bool) {
        let causes: Vec<_> = outline.causes.iter().filter(|it| belongs(it.group())).collect();
        let has_update = outline.update.first().is_some_and(|it| belongs(it.group()));
        if let Some(title) = title.filter(|_| has_update || !causes.is_empty()) {
            let _ = writeln!(self.out, "{BOLD}── {title} ──{BOLD:#}\n");
        }
        let mut single: Vec<_> = causes.iter().filter_map(|cause| cause.only()).collect();
        single.sort_by_cached_key(|one| (one.crd(), one.versions(), one.field()));
        single.chunk_by(|a, b| a.crd() == b.crd()).for_each(|occurrences| self.crd(occurrences));
        causes.into_iter().filter(|it| it.only().is_none()).for_each(|cause| self.repeated(cause));
        if has_update {
            self.update(outline);
        }
    }

    fn update(&mut self, outline: &'a Outline<'a>) {
        let (extent, message) = outline.update_headline();
        let tag = tag(outline.update[0].first().level, &KUBERNETES_TYPE_UPDATED);
        let _ = writeln!(self.out, "{BOLD}{}{BOLD:#}  {tag} {message}", one_line(&extent));
        if let Some(offer) = outline.update_offer() {
            let _ = writeln!(self.out, "{DIM}│   {DIM:#} {}", waiver_line(&offer));
        }
        let severe = outline.update.iter().filter(|cause| !cause.group().is_safe()).count();
        let shown = outline.update.len().min(severe.max(MOST_LINES));
        let hidden = outline.update.len() - shown;
        for (index, cause) in outline.update[..shown].iter().enumerate() {
            let (fork, rail) = if index + 1 == shown && hidden == 0 {
                ("└─", "   ")
            } else {
                ("├─", "│  ")
            };
            let (field, places) = (one_line(&cause.kubernetes_field()), cause.occurrences.len());
            let _ = write!(self.out, "{DIM}{fork}{DIM:#} {field} {DIM}×{places}{DIM:#}  ");
            let change = cause.first();
            let _ = writeln!(
                self.out,
                "{} {}",
                self::tag(change.level, change.rule),
                one_line(&cause.message)
            );
            if let Some(line) = self.witness(change) {
                let _ = writeln!(self.out, "{DIM}{rail}{DIM:#}  {line}");
            }
        }
        if hidden > 0 {
            let _ = writeln!(self.out, "{DIM}└─ and {}{DIM:#}", count(hidden, "more safe change"));
        }
        self.has_folded = true;
        self.out.push('\n');
    }

    fn crd(&mut self, occurrences: &[&'a Occurrence<'a>]) {
        let mut groups: Vec<_> = (occurrences.chunk_by(|a, b| a.versions() == b.versions()))
            .map(|group| {
                let mut tree = Tree::default();
                for one in group {
                    tree.insert(one.field().map_or(&[], |path| path.segments()), one);
                }
                (group[0].versions().join(", "), tree)
            })
            .collect();
        // What needs no version's name of its own hangs from the heading.
        let has_top = groups.len() == 1 || groups[0].0.is_empty();
        let (versions, top) = if has_top { groups.remove(0) } else { Default::default() };
        let heading =
            format!("{BOLD}{}{BOLD:#} {}", one_line(occurrences[0].crd()), one_line(&versions));
        let _ = writeln!(self.out, "{}", heading.trim_end());
        let mut branches = top.branches(self.expand);
        branches.extend(groups.iter().map(|(label, tree)| Branch { label: label.clone(), tree }));
        self.children(&top.occurrences, branches, "");
        self.out.push('\n');
    }

    /// Draws `own`, which did not fit on the node's line, and then the node's branches.
    fn children(
        &mut self,
        own: &[&'a Occurrence<'a>],
        branches: Vec<Branch<'_, 'a>>,
        margin: &str,
    ) {
        let mut left = own.len() + branches.len();
        let mut next = |page: &mut Self| {
            left -= 1;
            let (fork, below) = if left == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let _ = write!(page.out, "{DIM}{margin}{fork}{DIM:#}");
            format!("{margin}{below}")
        };
        for one in own {
            let margin = next(self);
            self.change(one, &one.message(), &margin);
        }
        for Branch { label, tree } in branches {
            let margin = next(self);
            self.out += &one_line(&label);
            match (tree.occurrences.as_slice(), tree.branches(self.expand)) {
                ([only], below) => {
                    self.out += "  ";
                    let rail = if below.is_empty() { "" } else { "│" };
                    self.change(only, &only.message(), &format!("{margin}{rail}"));
                    self.children(&[], below, &margin);
                }
                (several, below) => {
                    self.out.push('\n');
                    self.children(several, below, &margin);
                }
            }
        }
    }

    fn change(&mut self, one: &Occurrence<'a>, message: &str, margin: &str) {
        let change = one.change;
        let _ = writeln!(self.out, "{} {}", tag(change.level, change.rule), one_line(message));
        let details = change.detail.iter().filter(|_| self.expand || change.level > Level::Info);
        let mut lines: Vec<_> = details
            .flat_map(|detail| detail.lines())
            .map(|line| diff_line(&self.cut(line)))
            .collect();
        self.fold(&mut lines, MOST_LINES);
        let field = |line: String| format!("{DIM}{}{DIM:#}", one_line(&self.cut(&line)));
        let mut fields: Vec<_> = field_lines(change).map(field).collect();
        self.fold(&mut fields, if self.is_long { MOST_FIELDS } else { MOST_LINES });
        lines.extend(fields.into_iter().chain(self.witness(change)));
        if let Some(help) = change.help.as_deref().filter(|help| self.advised.insert(help)) {
            lines.push(format!("{DIM}help:{DIM:#} {}", one_line(help)));
        }
        if self.expand {
            let offer = Offer::for_changes(change.rule, one.in_versions.iter().copied());
            lines.extend(offer.as_ref().map(waiver_line));
        }
        for line in lines {
            let _ = writeln!(self.out, "{DIM}{margin}{DIM:#}  {line}");
        }
    }

    fn repeated(&mut self, repeated: &Cause<'a>) {
        let _ = write!(self.out, "{BOLD}{}{BOLD:#}  ", one_line(&repeated.extent()));
        self.change(&repeated.occurrences[0], &repeated.message, "│  ");
        let place = |(path, remark): (String, String)| match remark.as_str() {
            "" => one_line(&path),
            remark => format!("{}  {DIM}{}{DIM:#}", one_line(&path), one_line(remark)),
        };
        let mut lines: Vec<_> = repeated.places().into_iter().map(place).collect();
        if repeated.first().level == Level::Info {
            self.fold(&mut lines, MOST_LINES);
        }
        for (index, line) in lines.iter().enumerate() {
            let fork = if index + 1 == lines.len() { "└─" } else { "├─" };
            let _ = writeln!(self.out, "{DIM}{fork}{DIM:#} {line}");
        }
        self.out.push('\n');
    }

    fn fold(&mut self, lines: &mut Vec<String>, most: usize) {
        if !self.expand && lines.len() > most + 1 {
            let hidden = lines.split_off(most).len();
            lines.push(format!("{DIM}and {}{DIM:#}", count(hidden, "more line")));
            self.has_folded = true;
        }
    }

    fn cut(&self, line: &str) -> String {
        if self.expand { line.to_owned() } else { cut(line, MOST_COLUMNS) }
    }

    /// A witness on one line, without the keys that only say what kind of object it is.
    fn witness(&self, change: &Change) -> Option<String> {
        let brief = |object: &Value| {
            let mut object = object.as_object().cloned().unwrap_or_default();
            object.retain(|key, value| match key.as_str() {
                "apiVersion" | "kind" => false,
                "metadata" => *value != serde_json::json!({"name": "example"}),
                _ => true,
            });
            let object = Value::Object(object);
            if self.expand { object } else { witness::folded(&object) }.to_string()
        };
        let line = match shown_witness(change).filter(|_| self.shows_witnesses)? {
            Witness { object, before: Some(before) } => {
                format!("{} updated to {}", brief(before), brief(object))
            }
            Witness { object, before: None } => brief(object),
        };
        Some(format!("{DIM}witness:{DIM:#} {}", inert(&self.cut(&line))))
    }
}

fn shown_witness(change: &Change) -> Option<&Witness> {
    change.witness.as_ref().filter(|_| change.path.is_some() && change.level > Level::Info)
}
