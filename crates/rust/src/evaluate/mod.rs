//! Gives the schemas that a build would give, by evaluating the derives from the source.
//!
//! It is exact or it declines. `cargo` finds the packages and their features, `names` resolves
//! paths, `shape` has a type as a derive sees it, `schema` does what schemars and kube do, and
//! `eval` runs the defaults and schema functions that those call.

mod adapters;
mod cargo;
mod decline;
mod eval;
mod meta;
mod names;
mod package;
mod raw_types;
mod roots;
mod schema;
mod settings;
mod shape;
mod ty;

use std::collections::HashMap;
use std::rc::Rc;

use cargo_metadata::semver::Version;

pub use self::cargo::{Graph, Selection, Target, with_graph};
pub use self::decline::{Decline, EvalResult, Explain, decline};
pub use self::names::Settings;
pub use self::package::{answer, cached};
pub use self::roots::{Root, Schemas, read};
pub use self::schema::Known;
use crate::syntax::Tree;
use crate::syntax::tree::DeclarationId;

/// How much work one schema may take. That of a pod template takes about 10,000.
const STEPS: usize = 1_000_000;

/// How deep types, calls, expressions and imports may nest, taken together.
const DEPTH: usize = 400;

struct Reader<'a> {
    graph: &'a mut Graph,
    settings: &'a Settings,
    known: &'a mut Known,
    schemars: Version,
    tree: Tree,
    names: names::Names,
    /// The attributes of each declaration, with `cfg_attr` applied.
    applied: HashMap<DeclarationId, Rc<[meta::Meta]>>,
    shapes: HashMap<(DeclarationId, shape::View), Rc<shape::Shape>>,
    implementations: schema::Implementations,
    code: eval::Code,
    generator: schema::Generator,
    steps: usize,
    depth: usize,
}

impl Reader<'_> {
    fn spend(&mut self, steps: usize) -> EvalResult<()> {
        self.steps = self.steps.saturating_add(steps);
        match self.steps <= STEPS {
            true => Ok(()),
            false => decline("the schema takes too many steps to work out"),
        }
    }

    /// Every recursion goes through here.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> EvalResult<T>) -> EvalResult<T> {
        self.spend(1)?;
        if self.depth >= DEPTH {
            return decline("types or calls nest too deeply")
                .help("do not inline a type that contains itself");
        }
        self.depth += 1;
        let outcome = inner(self);
        self.depth -= 1;
        outcome
    }
}
