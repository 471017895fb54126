//! A review for a terminal: a tree for each CRD, then what repeats across them.

use std::collections::HashSet;
use std::fmt::Write;

use super::outline::{Outline, Repeated, Spot, witness_line};
use super::tree::Tree;
use crate::diff::review::Review;
use crate::diff::rules::DESCRIPTION_CHANGED;
use crate::finding::{Finding, Level, Rule};
use crate::report::text::{self, BOLD, DIM, diff_line, inert, level_style};
use crate::wording::count;

/// In a report with more breaking entries than this, witnesses wait for `--all`.
const MOST_WITNESSES: usize = 10;
const MOST_LINES: usize = 12;
const MOST_COLUMNS: usize = 200;

struct Page<'a> {
    out: String,
    expand: bool,
    shows_witnesses: bool,
    /// Advice is given once.
    advised: HashSet<&'a str>,
    has_folded: bool,
}

pub fn render(review: &Review, outline: &Outline<'_>, expand: bool) -> String {
    let singles = outline.single.iter().map(|spot| spot.finding);
    let entries = singles.chain(outline.repeated.iter().map(Repeated::first));
    let shows_witnesses =
        expand || entries.filter(|it| witness_line(it).is_some()).count() <= MOST_WITNESSES;
    let has_folded = !shows_witnesses || !outline.repeated.is_empty();
    let mut page =
        Page { out: String::new(), expand, shows_witnesses, advised: HashSet::new(), has_folded };
    for spots in outline.single.chunk_by(|a, b| a.crd() == b.crd()) {
        page.crd(spots);
    }
    for repeated in &outline.repeated {
        page.repeated(repeated);
    }
    if let Some(message) = &outline.documented {
        let _ = writeln!(page.out, "{} {message}\n", tag(Level::Info, &DESCRIPTION_CHANGED));
    }
    for finding in &outline.others {
        let _ = writeln!(page.out, "{}", text::finding(finding));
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
    fn crd(&mut self, spots: &[Spot<'a>]) {
        for group in spots.chunk_by(|a, b| a.versions == b.versions) {
            let mut tree = Tree::default();
            for spot in group {
                tree.insert(spot.field().map_or(&[], |path| path.segments()), spot.finding);
            }
            let (crd, versions) =
                (one_line(group[0].crd()), one_line(&group[0].versions.join(", ")));
            let _ = writeln!(self.out, "{}", format!("{BOLD}{crd}{BOLD:#} {versions}").trim_end());
            self.children(&tree, &tree.findings, "");
        }
        self.out.push('\n');
    }

    /// Draws `own`, which did not fit on the node's line, and then the node's branches.
    fn children(&mut self, tree: &Tree<'a>, own: &[&'a Finding], margin: &str) {
        let branches = tree.branches();
        let mut left = own.len() + branches.len();
        let mut next = |page: &mut Self| {
            left -= 1;
            let (fork, below) = if left == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let _ = write!(page.out, "{DIM}{margin}{fork}{DIM:#}");
            format!("{margin}{below}")
        };
        for finding in own {
            let margin = next(self);
            self.finding(finding, &finding.message, &margin);
        }
        for branch in branches {
            let margin = next(self);
            self.out += &one_line(&branch.label);
            match branch.tree.findings.as_slice() {
                [only] => {
                    self.out += "  ";
                    self.finding(only, &only.message, &margin);
                    self.children(branch.tree, &[], &margin);
                }
                several => {
                    self.out.push('\n');
                    self.children(branch.tree, several, &margin);
                }
            }
        }
    }

    fn finding(&mut self, finding: &'a Finding, message: &str, margin: &str) {
        let _ = writeln!(self.out, "{} {}", tag(finding.level, finding.rule), one_line(message));
        let details = finding.detail.iter().filter(|_| self.expand || finding.level > Level::Info);
        let mut lines: Vec<_> = details
            .flat_map(|detail| detail.lines())
            .map(|line| diff_line(&self.cut(line)))
            .collect();
        self.fold(&mut lines);
        if let Some(witness) =
            witness_line(finding).filter(|_| self.shows_witnesses && finding.is_error())
        {
            lines.push(format!("{DIM}witness:{DIM:#} {}", inert(&self.cut(&witness))));
        }
        if let Some(help) = finding.help.as_deref().filter(|help| self.advised.insert(help)) {
            lines.push(format!("{DIM}help:{DIM:#} {}", one_line(help)));
        }
        for line in lines {
            let _ = writeln!(self.out, "{DIM}{margin}{DIM:#}  {line}");
        }
    }

    fn repeated(&mut self, repeated: &Repeated<'a>) {
        let _ = write!(self.out, "{BOLD}{}{BOLD:#}  ", one_line(&repeated.extent()));
        self.finding(repeated.spots[0].finding, &repeated.message, "│  ");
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
        match line.char_indices().nth(MOST_COLUMNS) {
            Some((end, _)) if !self.expand => format!("{}…", &line[..end]),
            _ => line.to_owned(),
        }
    }
}
