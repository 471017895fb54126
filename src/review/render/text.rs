//! A review for a terminal: a tree for each CRD, then what repeats across them.

use std::collections::HashSet;
use std::fmt::Write;

use crdsmith_core::finding::{Level, Rule};
use crdsmith_core::wording::{count, cut, inert};
use serde_json::Value;

use super::outline::{Occurrence, Outline, Repeated, is_safe};
use super::tree::{Branch, Tree};
use crate::diff::Change;
use crate::diff::rules::DESCRIPTION_CHANGED;
use crate::diff::witness::Witness;
use crate::report::text::{self, BOLD, DIM, diff_line, level_style};
use crate::review::Review;

/// In a report with more witnesses than this, they wait for `--all`.
const MOST_WITNESSES: usize = 10;
const MOST_LINES: usize = 24;
const MOST_COLUMNS: usize = 200;

struct Page<'a> {
    out: String,
    expand: bool,
    shows_witnesses: bool,
    /// Advice is given once.
    advised: HashSet<&'a str>,
    has_folded: bool,
}

pub fn render<'a>(review: &Review, outline: &'a Outline<'a>, expand: bool) -> String {
    let singles = outline.single.iter().map(|one| one.change);
    let entries = singles.chain(outline.repeated.iter().map(Repeated::first));
    let shows_witnesses =
        expand || entries.filter(|it| witness_line(it).is_some()).count() <= MOST_WITNESSES;
    let has_folded = !shows_witnesses || !outline.repeated.is_empty();
    let mut page =
        Page { out: String::new(), expand, shows_witnesses, advised: HashSet::new(), has_folded };
    if outline.is_long {
        page.part(outline, Some("To review"), |change| !is_safe(change));
        page.part(outline, Some("Safe"), is_safe);
    } else {
        page.part(outline, None, |_| true);
    }
    if let Some(message) = &outline.documented {
        let _ = writeln!(page.out, "{} {message}\n", tag(Level::Info, &DESCRIPTION_CHANGED));
    }
    for note in &review.notes {
        let _ = writeln!(page.out, "{}", text::finding(&note.finding));
    }
    let [old, new] = review.sides.each_ref().map(|label| one_line(label));
    let _ =
        writeln!(page.out, "{BOLD}{}{BOLD:#}\n{DIM}from {old} to {new}{DIM:#}", review.summary());
    if page.has_folded {
        let _ = writeln!(page.out, "{DIM}--all shows every place and witness{DIM:#}");
    }
    page.out
}

fn tag(level: Level, rule: &Rule) -> String {
    let style = level_style(level);
    format!("{style}{level}[{}]{style:#}", rule.id)
}

fn one_line(text: &str) -> String {
    inert(text).replace('\n', " ")
}

impl<'a> Page<'a> {
    fn part(
        &mut self,
        outline: &'a Outline<'a>,
        title: Option<&str>,
        belongs: fn(&Change) -> bool,
    ) {
        let single: Vec<_> = outline.single.iter().filter(|it| belongs(it.change)).collect();
        let repeated: Vec<_> = outline.repeated.iter().filter(|it| belongs(it.first())).collect();
        if let Some(title) = title.filter(|_| single.len() + repeated.len() > 0) {
            let _ = writeln!(self.out, "{BOLD}── {title} ──{BOLD:#}\n");
        }
        single.chunk_by(|a, b| a.crd() == b.crd()).for_each(|occurrences| self.crd(occurrences));
        repeated.into_iter().for_each(|repeated| self.repeated(repeated));
    }

    fn crd(&mut self, occurrences: &[&'a Occurrence<'a>]) {
        let mut groups: Vec<_> = (occurrences.chunk_by(|a, b| a.versions == b.versions))
            .map(|group| {
                let mut tree = Tree::default();
                for one in group {
                    tree.insert(one.field().map_or(&[], |path| path.segments()), one);
                }
                (group[0].versions.join(", "), tree)
            })
            .collect();
        // What needs no version's name of its own hangs from the heading.
        let has_top = groups.len() == 1 || groups[0].0.is_empty();
        let (versions, top) = if has_top { groups.remove(0) } else { Default::default() };
        let heading =
            format!("{BOLD}{}{BOLD:#} {}", one_line(occurrences[0].crd()), one_line(&versions));
        let _ = writeln!(self.out, "{}", heading.trim_end());
        let mut branches = top.branches();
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
            self.change(one.change, &one.message, &margin);
        }
        for Branch { label, tree } in branches {
            let margin = next(self);
            self.out += &one_line(&label);
            match (tree.occurrences.as_slice(), tree.branches()) {
                ([only], below) => {
                    self.out += "  ";
                    let rail = if below.is_empty() { "" } else { "│" };
                    self.change(only.change, &only.message, &format!("{margin}{rail}"));
                    self.children(&[], below, &margin);
                }
                (several, below) => {
                    self.out.push('\n');
                    self.children(several, below, &margin);
                }
            }
        }
    }

    fn change(&mut self, change: &'a Change, message: &str, margin: &str) {
        let _ = writeln!(self.out, "{} {}", tag(change.level, change.rule), one_line(message));
        let details = change.detail.iter().filter(|_| self.expand || change.level > Level::Info);
        let mut lines: Vec<_> = details
            .flat_map(|detail| detail.lines())
            .map(|line| diff_line(&self.cut(line)))
            .collect();
        self.fold(&mut lines);
        if let Some(witness) =
            witness_line(change).filter(|_| self.shows_witnesses && change.level > Level::Info)
        {
            lines.push(format!("{DIM}witness:{DIM:#} {}", inert(&self.cut(&witness))));
        }
        if let Some(help) = change.help.as_deref().filter(|help| self.advised.insert(help)) {
            lines.push(format!("{DIM}help:{DIM:#} {}", one_line(help)));
        }
        for line in lines {
            let _ = writeln!(self.out, "{DIM}{margin}{DIM:#}  {line}");
        }
    }

    fn repeated(&mut self, repeated: &Repeated<'a>) {
        let _ = write!(self.out, "{BOLD}{}{BOLD:#}  ", one_line(&repeated.extent()));
        self.change(repeated.occurrences[0].change, &repeated.message, "│  ");
        let place = |(path, remark): (String, String)| match remark.as_str() {
            "" => one_line(&path),
            remark => format!("{}  {DIM}{}{DIM:#}", one_line(&path), one_line(remark)),
        };
        let mut lines: Vec<_> = repeated.places().into_iter().map(place).collect();
        if repeated.level() == Level::Info {
            self.fold(&mut lines);
        }
        for (index, line) in lines.iter().enumerate() {
            let fork = if index + 1 == lines.len() { "└─" } else { "├─" };
            let _ = writeln!(self.out, "{DIM}{fork}{DIM:#} {line}");
        }
        self.out.push('\n');
    }

    fn fold(&mut self, lines: &mut Vec<String>) {
        if !self.expand && lines.len() > MOST_LINES + 1 {
            let hidden = lines.split_off(MOST_LINES).len();
            lines.push(format!("{DIM}and {}{DIM:#}", count(hidden, "more line")));
            self.has_folded = true;
        }
    }

    fn cut(&self, line: &str) -> String {
        if self.expand { line.to_owned() } else { cut(line, MOST_COLUMNS) }
    }
}

/// A witness on one line, without the keys that only say what kind of object it is.
fn witness_line(change: &Change) -> Option<String> {
    let brief = |object: &Value| {
        let mut object = object.as_object().cloned().unwrap_or_default();
        object.retain(|key, value| match key.as_str() {
            "apiVersion" | "kind" => false,
            "metadata" => *value != serde_json::json!({"name": "example"}),
            _ => true,
        });
        Value::Object(object).to_string()
    };
    change.path.as_ref()?;
    Some(match change.witness.as_ref()? {
        Witness { object, before: Some(before) } => {
            format!("{} updated to {}", brief(before), brief(object))
        }
        Witness { object, before: None } => brief(object),
    })
}
