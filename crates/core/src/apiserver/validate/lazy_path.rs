//! Where a walk over an object stands. It costs nothing until a finding needs the path.

use crate::finding::{Finding, Rule};
use crate::path::{FieldPath, Segment};

#[derive(Clone, Copy)]
pub enum LazyPath<'a> {
    Root,
    Key(&'a LazyPath<'a>, &'a str),
    Index(&'a LazyPath<'a>, usize),
}

impl<'a> LazyPath<'a> {
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }

    pub fn path(&self) -> FieldPath {
        let (mut path, last) = match *self {
            Self::Root => return FieldPath::root(),
            Self::Key(parent, key) => (parent.path(), Segment::key(key)),
            Self::Index(parent, index) => (parent.path(), Segment::Index(index)),
        };
        path.push(last);
        path
    }

    pub fn finding(&self, rule: &'static Rule, message: impl Into<String>) -> Finding {
        Finding::new(rule, message).path(self.path())
    }
}
