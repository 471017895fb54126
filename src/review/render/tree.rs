//! Changed paths as a tree, with unbranched stretches and like siblings joined.

use std::collections::BTreeMap;

use crdsmith_core::finding::Level;
use crdsmith_core::path::{FieldPath, Segment};

use super::outline::Occurrence;

#[derive(Default)]
pub struct Tree<'a> {
    pub occurrences: Vec<&'a Occurrence<'a>>,
    children: BTreeMap<&'a Segment, Tree<'a>>,
}

/// A child as it is shown.
pub struct Branch<'t, 'a> {
    pub label: String,
    pub tree: &'t Tree<'a>,
}

impl<'a> Tree<'a> {
    pub fn insert(&mut self, path: &'a [Segment], one: &'a Occurrence<'a>) {
        let node = path.iter().fold(self, |node, step| node.children.entry(step).or_default());
        node.occurrences.push(one);
    }

    /// With `expand`, siblings that have a witness or a waiver of their own stay apart.
    pub fn branches(&self, expand: bool) -> Vec<Branch<'_, 'a>> {
        let mut branches: Vec<Branch<'_, 'a>> = Vec::new();
        for (step, mut tree) in self.children.iter().map(|(step, tree)| (*step, tree)) {
            let mut path = FieldPath::root().child(step.clone());
            while let (true, 1, Some((step, only))) =
                (tree.occurrences.is_empty(), tree.children.len(), tree.children.first_key_value())
            {
                path.push((*step).clone());
                tree = only;
            }
            let is_apart =
                expand && tree.occurrences.iter().any(|it| it.change.level > Level::Info);
            let mut recent = branches.iter_mut().rev().take(8);
            match recent.find(|branch| !is_apart && branch.tree.says_the_same(tree)) {
                Some(branch) => branch.label += &format!(", {path}"),
                None => branches.push(Branch { label: path.to_string(), tree }),
            }
        }
        branches
    }

    fn says_the_same(&self, other: &Self) -> bool {
        let said = |one: &&'a Occurrence<'a>| {
            (one.change.level, one.message(), &one.change.detail, &one.change.fields)
        };
        self.children.is_empty()
            && other.children.is_empty()
            && self.occurrences.iter().map(said).eq(other.occurrences.iter().map(said))
    }
}
