//! Type inference, as lenient and as strict as the server's: `dyn` fits everything.

use std::cell::Cell;

use crate::apiserver::cel::types::{Generic, Type};

/// A type can double with each macro in a chain, so inference has to be able to give up.
const MAX_STEPS: usize = 2_000_000;
const MAX_STEPS_PER_BYTE: usize = 500;

pub struct Inference {
    bindings: Vec<Option<Type>>,
    /// Earlier bindings, to go back to when an attempt fails.
    trail: Vec<(usize, Option<Type>)>,
    steps: Cell<usize>,
    max_steps: usize,
}

impl Inference {
    /// For an expression of so many bytes.
    pub fn new(bytes: usize) -> Self {
        // The schema's own types need steps too, in the shortest of rules.
        let max_steps = MAX_STEPS.min(MAX_STEPS_PER_BYTE * (bytes + 10));
        Self { bindings: Vec::new(), trail: Vec::new(), steps: Cell::new(0), max_steps }
    }

    pub fn gave_up(&self) -> bool {
        self.steps.get() > self.max_steps
    }

    /// Counts the parts of a type, which may be shared and so far more than were built. Tells
    /// whether there are few enough to go on.
    pub fn weigh(&self, ty: &Type) -> bool {
        self.step()
            && match ty {
                Type::Generic(_, parameters) => parameters.iter().all(|ty| self.weigh(ty)),
                _ => true,
            }
    }

    fn step(&self) -> bool {
        self.steps.set(self.steps.get() + 1);
        !self.gave_up()
    }

    pub fn fresh(&mut self) -> Type {
        self.bindings.push(None);
        Type::Variable(self.bindings.len() - 1)
    }

    /// Tries an overload, whose `A` and `B` are variables 0 and 1, and gives its result type.
    pub fn apply(&mut self, parameters: &[Type], result: &Type, args: &[Type]) -> Option<Type> {
        let first = self.bindings.len();
        self.bindings.extend([None, None]);
        let parameters: Vec<_> = parameters.iter().map(|ty| renumbered(ty, first)).collect();
        if self.attempt(|inference| inference.fit_each(args, &parameters)) {
            return Some(self.resolve(&renumbered(result, first)));
        }
        self.bindings.truncate(first);
        None
    }

    pub fn unify(&mut self, a: &Type, b: &Type) -> bool {
        self.attempt(|inference| inference.fit(a, b))
    }

    /// The type of a literal that holds both.
    pub fn join(&mut self, earlier: Option<Type>, next: Type) -> Type {
        match earlier {
            None => next,
            Some(earlier) if self.unify(&earlier, &next) => more_general(&earlier, &next).clone(),
            Some(_) => Type::Dyn,
        }
    }

    /// The type with all that is known so far filled in.
    pub fn resolve(&self, ty: &Type) -> Type {
        self.substitute(ty, false)
    }

    /// The same, with `dyn` for what is still open.
    pub fn settle(&self, ty: &Type) -> Type {
        self.substitute(ty, true)
    }

    fn substitute(&self, ty: &Type, close: bool) -> Type {
        match ty {
            _ if !self.step() => Type::Dyn,
            Type::Variable(index) => match &self.bindings[*index] {
                Some(bound) => self.substitute(bound, close),
                None if close => Type::Dyn,
                None => ty.clone(),
            },
            Type::Generic(generic, parameters) => Type::Generic(
                *generic,
                parameters.iter().map(|p| self.substitute(p, close)).collect(),
            ),
            _ => ty.clone(),
        }
    }

    fn attempt(&mut self, fit: impl FnOnce(&mut Self) -> bool) -> bool {
        self.trail.clear();
        let fits = fit(self);
        while !fits && let Some((index, earlier)) = self.trail.pop() {
            self.bindings[index] = earlier;
        }
        fits
    }

    fn fit_each(&mut self, a: &[Type], b: &[Type]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.fit(a, b))
    }

    fn fit(&mut self, a: &Type, b: &Type) -> bool {
        if !self.step() {
            return true;
        }
        if let Type::Variable(index) = b {
            let was_bound = self.bindings[*index].is_some();
            let fits = self.bind(*index, a);
            if fits || was_bound {
                return fits;
            }
        }
        match (a, b) {
            (Type::Variable(index), _) => self.bind(*index, b),
            (Type::Dyn, _) | (_, Type::Dyn) => true,
            (Type::Null, other) | (other, Type::Null) => may_be_null(other),
            (Type::Generic(Generic::Meta, _), Type::Generic(Generic::Meta, _)) => true,
            (Type::Generic(a, of_a), Type::Generic(b, of_b)) => a == b && self.fit_each(of_a, of_b),
            _ => a == b,
        }
    }

    fn bind(&mut self, index: usize, ty: &Type) -> bool {
        let earlier = self.bindings[index].clone();
        if *ty == Type::Variable(index) || earlier.as_ref() == Some(ty) {
            return true;
        }
        let widened = match &earlier {
            Some(earlier) if !self.fit(ty, earlier) => return false,
            Some(earlier) => more_general(ty, earlier).clone(),
            None => ty.clone(),
        };
        if self.occurs(index, &widened) {
            return earlier.is_some();
        }
        self.trail.push((index, self.bindings[index].replace(widened)));
        true
    }

    fn occurs(&self, index: usize, within: &Type) -> bool {
        match within {
            _ if !self.step() => true,
            Type::Variable(other) => {
                *other == index
                    || self.bindings[*other].as_ref().is_some_and(|ty| self.occurs(index, ty))
            }
            Type::Generic(_, parameters) => parameters.iter().any(|ty| self.occurs(index, ty)),
            _ => false,
        }
    }
}

fn renumbered(ty: &Type, first: usize) -> Type {
    match ty {
        Type::Variable(index) => Type::Variable(first + index),
        Type::Generic(generic, parameters) => {
            Type::Generic(*generic, parameters.iter().map(|ty| renumbered(ty, first)).collect())
        }
        _ => ty.clone(),
    }
}

fn may_be_null(ty: &Type) -> bool {
    use Type::{Duration, Library, Null, Object, Timestamp};
    matches!(ty, Null | Object(_) | Library(_) | Duration | Timestamp)
        || ty.inside(Generic::Optional).is_some()
}

fn more_general<'a>(a: &'a Type, b: &'a Type) -> &'a Type {
    if covers(a, b) { a } else { b }
}

fn covers(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Dyn | Type::Variable(_), _) => true,
        (Type::Generic(a, of_a), Type::Generic(b, of_b)) => {
            a == b && (*a == Generic::Meta || of_a.iter().zip(&**of_b).all(|(a, b)| covers(a, b)))
        }
        _ => a == b,
    }
}
