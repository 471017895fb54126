//! How the estimate finds the schema node behind an expression, oddities included.
//!
//! The server keeps a list of steps for each expression and follows it from `self`, whatever its
//! first step is. So a loop variable over a computed list takes the size of `self`. And these lists
//! are Go slices that share their spare room, so that `x.b` can overwrite the last step of `x.a`.
//! Both decide whether real CRDs are accepted.

use crate::apiserver::cel::shape::{Form, RAW, Shape};

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Field(&'a str),
    Element,
    Key,
    Index,
}

/// The first `length` steps of a buffer.
#[derive(Clone, Copy, Default)]
pub struct Route {
    buffer: usize,
    length: usize,
}

#[derive(Default)]
pub struct Routes<'a>(Vec<Vec<Step<'a>>>);

impl<'a> Routes<'a> {
    pub fn extend(&mut self, route: Route, step: Step<'a>) -> Route {
        let Route { mut buffer, length } = route;
        // A buffer's capacity doubles when it is full.
        if length == 0 || length.is_power_of_two() {
            let steps = self.steps(route).to_vec();
            buffer = self.0.len();
            self.0.push(steps);
        }
        match self.0[buffer].get_mut(length) {
            Some(shared) => *shared = step,
            None => self.0[buffer].push(step),
        }
        Route { buffer, length: length + 1 }
    }

    fn steps(&self, route: Route) -> &[Step<'a>] {
        self.0.get(route.buffer).map_or(&[], |steps| &steps[..route.length])
    }

    pub fn follow(&self, route: Route, root: &'a Shape) -> Option<&'a Shape> {
        self.steps(route).get(1..)?.iter().try_fold(root, |shape, step| match step {
            Step::Field(name) => shape.field(name).map(|field| &**field),
            Step::Element => shape.element().map(|element| &**element),
            // Keys count as empty.
            Step::Key => matches!(shape.form, Form::Map(_)).then_some(&RAW),
            Step::Index => None,
        })
    }
}
