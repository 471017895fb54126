//! Changed paths as a tree, with unbranched stretches and like siblings joined.

use std::collections::BTreeMap;

use crdsmith_core::path::{FieldPath, Segment};

use super::outline::Spot;

#[derive(Default)]
pub struct Tree<'a> {
    pub spots: Vec<&'a Spot<'a>>,
    children: BTreeMap<&'a Segment, Tree<'a>>,
}

/// A child as it is shown.
pub struct Branch<'t, 'a> {
    pub label: String,
    pub tree: &'t Tree<'a>,
}

impl<'a> Tree<'a> {
    pub fn insert(&mut self, path: &'a [Segment], spot: &'a Spot<'a>) {
        let node = path.iter().fold(self, |node, step| node.children.entry(step).or_default());
        node.spots.push(spot);
    }

    pub fn branches(&self) -> Vec<Branch<'_, 'a>> {
        let mut branches: Vec<Branch<'_, 'a>> = Vec::new();
        for (step, mut tree) in self.children.iter().map(|(step, tree)| (*step, tree)) {
            let mut path = FieldPath::root().child(step.clone());
            while let (true, 1, Some((step, only))) =
                (tree.spots.is_empty(), tree.children.len(), tree.children.first_key_value())
            {
                path.push((*step).clone());
                tree = only;
            }
            match branches.iter_mut().rev().take(8).find(|branch| branch.tree.says_the_same(tree)) {
                Some(branch) => branch.label += &format!(", {path}"),
                None => branches.push(Branch { label: path.to_string(), tree }),
            }
        }
        branches
    }

    fn says_the_same(&self, other: &Self) -> bool {
        let said = |spot: &&'a Spot<'a>| (spot.finding.level, spot.message, &spot.finding.detail);
        self.children.is_empty()
            && other.children.is_empty()
            && self.spots.iter().map(said).eq(other.spots.iter().map(said))
    }
}
