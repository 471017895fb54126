//! Reads a definition once, however many fields of a kind have its type, and once for reading and
//! writing unless those differ.

use std::collections::{BTreeSet, HashMap};
use std::mem::replace;

use super::{Reader, is_within_limits};
use crate::lower::origins::Location;
use crate::lower::tree::Node;
use crate::raw::RawSchema;
use crate::syntax::Type;

pub type Inlined = HashMap<Use, Subtree>;

/// All that a definition's node depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct Use {
    pub definition: String,
    pub ty: Option<Type>,
    /// For a type without a declaration, the place that its findings point at.
    pub location: Option<Location>,
}

/// A node, and what it adds toward the limits on a schema.
pub struct Subtree {
    node: Node,
    nodes: usize,
    height: usize,
    /// Some type in it is not written as it is read.
    differs: bool,
}

/// The definitions that are not the same in both.
pub fn differing<'a>(read: &RawSchema, written: &'a RawSchema) -> BTreeSet<&'a str> {
    let differs = |name: &&String| {
        read.definitions.get(*name) != written.definitions.get(*name)
            || read.items.get(*name) != written.items.get(*name)
    };
    written.definitions.keys().filter(differs).map(String::as_str).collect()
}

pub fn alike_both_ways(mut inlined: Inlined) -> Inlined {
    inlined.retain(|_, subtree| !subtree.differs);
    inlined
}

impl Reader<'_> {
    /// The node that `read` gives, or gave for an equal use.
    pub(super) fn once(&mut self, used: Use, read: impl FnOnce(&mut Self) -> Node) -> Node {
        // One that passes a limit here is read again, to say at which field.
        if let Some(known) = self.inlined.get(&used)
            && is_within_limits(self.nodes + known.nodes, self.depth + known.height)
        {
            self.nodes += known.nodes;
            self.deepest = self.deepest.max(self.depth + known.height);
            self.differences += usize::from(known.differs);
            return known.node.clone();
        }
        let (nodes, repeats, differences) = (self.nodes, self.repeats, self.differences);
        self.differences += usize::from(self.differing.contains(used.definition.as_str()));
        let deepest_outside = replace(&mut self.deepest, self.depth);
        let node = read(self);
        // Where a cycle is cut depends on the type at which it was entered.
        if self.repeats == repeats {
            let (nodes, height) = (self.nodes - nodes, self.deepest - self.depth);
            let differs = self.differences > differences;
            self.inlined.insert(used, Subtree { node: node.clone(), nodes, height, differs });
        }
        self.deepest = self.deepest.max(deepest_outside);
        node
    }
}
