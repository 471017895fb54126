//! Conditions on an old object, as CEL rules and junctors state them.

pub const AND: &str = "_&&_";
pub const OR: &str = "_||_";

/// An expression, with what is known folded in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// It has this value for every old object, and cannot fail.
    Known(bool),
    Apply(String, Vec<Term>),
}

impl Term {
    pub fn operands(&self, operator: &str) -> Option<&[Term]> {
        match self {
            Self::Apply(name, operands) if name == operator => Some(operands),
            _ => None,
        }
    }

    pub fn implies(&self, other: &Self) -> bool {
        if self == other || *other == Self::Known(true) {
            return true;
        }
        if let Some(all) = other.operands(AND) {
            return all.iter().all(|part| self.implies(part));
        }
        if let Some(any) = self.operands(OR) {
            return any.iter().all(|part| part.implies(other));
        }
        let parts = |term: &'_ Self, operator| term.operands(operator).unwrap_or_default().to_vec();
        let (given, wanted) = (parts(self, AND), parts(other, OR));
        given.contains(other) || wanted.contains(self) || given.iter().any(|it| wanted.contains(it))
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Known(truth) => Self::Known(!truth),
            other => Self::Apply("!_".into(), vec![other]),
        }
    }

    /// CEL's `&&` and `||` ignore an error on one side when another side decides.
    pub fn junction(operator: &str, operands: Vec<Term>) -> Self {
        let decisive = operator == OR;
        let flatten = |term: Term| term.operands(operator).map(<[_]>::to_vec).unwrap_or(vec![term]);
        let mut open: Vec<_> = operands.into_iter().flat_map(flatten).collect();
        open.retain(|term| *term != Self::Known(!decisive));
        open.sort();
        match open.as_slice() {
            [] => Self::Known(!decisive),
            _ if open.contains(&Self::Known(decisive)) => Self::Known(decisive),
            [only] => only.clone(),
            _ => Self::Apply(operator.to_owned(), open),
        }
    }
}
