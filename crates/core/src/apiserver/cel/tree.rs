//! An expression with its macros expanded. The type checker fills in types, slots and overloads.

use super::escape::unescape;
use super::library::{Overload, Run};
use super::types::{Generic, Type};
use super::value::Val;

/// The variable in which a macro gathers its result. No rule can spell it.
pub const ACCUMULATOR: &str = "@result";

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Constant(Val<'static>),
    /// `slot` counts the variables in scope from the outermost: `self`, `oldSelf`, then loops'.
    Variable {
        name: String,
        slot: usize,
    },
    /// The name of a type, such as `int`.
    TypeName(&'static str),
    Select(Box<Expr>, Field, Access),
    Call(Call),
    List(Vec<Element>),
    Map(Vec<(Expr, Element)>),
    Loop(Box<Loop>),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// The name unescaped, for when the operand is an object.
    pub property: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `a.b`
    Required,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    /// Whether the first argument was written before a dot.
    pub is_method: bool,
    pub args: Vec<Expr>,
    /// The overloads that fit; several only if an argument is `dyn`.
    pub overloads: Vec<&'static Overload>,
}

/// An item of a list literal or a value of a map literal, which `?` makes optional.
#[derive(Clone, Debug)]
pub struct Element {
    pub value: Expr,
    pub optional: bool,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub range: Expr,
    /// The item or key; or the index or key, and the value. None if the loop only binds a name.
    pub variables: Vec<String>,
    pub accumulator: String,
    pub start: Expr,
    pub condition: Expr,
    pub step: Expr,
    pub result: Expr,
}

impl From<Kind> for Expr {
    fn from(kind: Kind) -> Self {
        Self { kind, ty: Type::Dyn }
    }
}

impl Expr {
    pub fn constant(value: Val<'static>) -> Self {
        Kind::Constant(value).into()
    }

    pub fn variable(name: &str) -> Self {
        Kind::Variable { name: name.to_owned(), slot: 0 }.into()
    }

    pub fn select(operand: Expr, name: &str, access: Access) -> Self {
        let field = Field { name: name.to_owned(), property: unescape(name).map(Into::into) };
        Kind::Select(operand.into(), field, access).into()
    }

    pub fn call(name: &str, is_method: bool, args: Vec<Expr>) -> Self {
        Kind::Call(Call { name: name.to_owned(), is_method, args, overloads: Vec::new() }).into()
    }

    pub fn as_constant(&self) -> Option<&Val<'static>> {
        match &self.kind {
            Kind::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The value of a string, a number or a boolean that is written out.
    pub fn literal(&self) -> Option<serde_json::Value> {
        Some(match self.as_constant()? {
            Val::Bool(flag) => (*flag).into(),
            Val::Int(number) => (*number).into(),
            Val::Double(number) => (*number).into(),
            other => other.as_str()?.into(),
        })
    }

    /// Whether this takes a field, an item or an entry out of something.
    pub fn is_step(&self) -> bool {
        match &self.kind {
            Kind::Select(..) => true,
            Kind::Call(call) => matches!(call.overloads[0].function.run, Run::Index(_)),
            _ => false,
        }
    }

    /// Whether the server adds a further step to this expression's own lookup.
    pub fn continues_lookup(&self) -> bool {
        self.is_step() || matches!(&self.kind, Kind::Call(call) if call.name == "_?_:_")
    }

    /// Whether this reads an optional that is stored in a list or map, as in `[a.?b][0]`.
    pub fn takes_out_an_optional(&self) -> bool {
        let container = match &self.kind {
            Kind::Select(operand, _, Access::Required) => operand,
            Kind::Call(call) if call.name == "_[_]" => &call.args[0],
            _ => return false,
        };
        matches!(container.ty, Type::Generic(Generic::List | Generic::Map, _))
    }

    /// `a.b.c`, if the expression is no more than that.
    pub fn dotted_name(&self) -> Option<String> {
        match &self.kind {
            Kind::Variable { name, .. } => Some(name.clone()),
            Kind::Select(operand, field, Access::Required) => {
                Some(format!("{}.{}", operand.dotted_name()?, field.name))
            }
            _ => None,
        }
    }

    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Constant(_) | Kind::Variable { .. } | Kind::TypeName(_) => Vec::new(),
            Kind::Select(operand, ..) => vec![operand],
            Kind::Call(call) => call.args.iter().collect(),
            Kind::List(items) => items.iter().map(|item| &item.value).collect(),
            Kind::Map(entries) => entries.iter().flat_map(|(key, it)| [key, &it.value]).collect(),
            Kind::Loop(it) => vec![&it.range, &it.start, &it.condition, &it.step, &it.result],
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            Kind::Constant(_) | Kind::Variable { .. } | Kind::TypeName(_) => Vec::new(),
            Kind::Select(operand, ..) => vec![operand],
            Kind::Call(call) => call.args.iter_mut().collect(),
            Kind::List(items) => items.iter_mut().map(|item| &mut item.value).collect(),
            Kind::Map(entries) => {
                entries.iter_mut().flat_map(|(key, entry)| [key, &mut entry.value]).collect()
            }
            Kind::Loop(body) => {
                let Loop { range, start, condition, step, result, .. } = &mut **body;
                vec![range, start, condition, step, result]
            }
        }
    }
}
