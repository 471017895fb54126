//! The little of Rust that defaults and schema functions are written in.
//!
//! There is no type inference. An expression is told the type that its place expects, if that is
//! written somewhere, and its value is checked against every written type that it meets.

mod associated;
mod blocks;
mod calls;
mod changes;
mod default;
mod functions;
mod macros;
mod methods;
mod operators;
mod patterns;
mod place;
mod serialize;
mod typing;
mod value;
mod written_with;

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;
use syn::spanned::Spanned;
use syn::{Expr, Lit, Pat, UnOp};

use self::calls::{Argument, Definition};
pub use self::macros::Template;
use self::place::Place;
pub use self::value::{Value, json_weight};
use super::Reader;
use super::decline::{Decline, EvalResult, Explain, decline};
use super::shape::{View, member_name};
use super::ty::{Scope, Ty, quoted};
use crate::syntax::Unparsed;

/// What has been parsed, by the address of its tokens. None of those is dropped before the reader.
#[derive(Default)]
pub struct Code {
    definitions: HashMap<*const Unparsed, Rc<Definition>>,
    pub macros: HashMap<*const syn::Macro, Rc<macros::Input>>,
}

/// One call's variables.
pub struct Frame {
    scope: Scope,
    locals: Vec<Local>,
}

struct Local {
    name: String,
    place: Place,
}

impl From<&Scope> for Frame {
    fn from(scope: &Scope) -> Self {
        Self { scope: scope.clone(), locals: Vec::new() }
    }
}

impl Frame {
    fn position(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|local| local.name == name)
    }

    fn local(&self, expression: &Expr) -> Option<usize> {
        let Expr::Path(path) = expression else { return None };
        self.position(&path.path.get_ident().filter(|_| path.qself.is_none())?.to_string())
    }

    fn bind(&mut self, pattern: &Pat, value: Value, ty: Option<Ty>) -> EvalResult<()> {
        let name = match pattern {
            Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() => it.ident.to_string(),
            Pat::Wild(_) => String::new(),
            Pat::Reference(it) if it.mutability.is_none() => return self.bind(&it.pat, value, ty),
            _ => return needs_compiler(pattern),
        };
        self.locals.push(Local { name, place: Place::new(value, ty) });
        Ok(())
    }
}

fn needs_compiler<T>(syntax: &impl quote::ToTokens) -> EvalResult<T> {
    decline(format!("{} needs the compiler", quoted(syntax)))
}

impl Reader<'_> {
    /// The value of an expression in an attribute or a type.
    pub fn value(
        &mut self,
        scope: &Scope,
        expression: &Expr,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        self.eval(&mut scope.into(), expression, expected)?.known()
    }

    /// The same, as serde writes it.
    pub fn json(&mut self, scope: &Scope, expression: &Expr) -> EvalResult<Json> {
        let value = self.value(scope, expression, None)?;
        self.serialize(&value)
    }

    fn typed(&mut self, frame: &mut Frame, expression: &Expr, ty: &Ty) -> EvalResult<Value> {
        let value = self.eval(frame, expression, Some(ty))?.of_type(ty);
        value.or_else(|it| Err(it).at(&frame.scope.file, expression.span().start().line))
    }

    fn eval(
        &mut self,
        frame: &mut Frame,
        expression: &Expr,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let value = self.nested(|reader| reader.eval_here(frame, expression, expected));
        value.map_err(|mut decline| {
            decline.site.get_or_insert_with(|| {
                (frame.scope.file.to_path_buf(), expression.span().start().line)
            });
            decline
        })
    }

    fn eval_here(
        &mut self,
        frame: &mut Frame,
        expression: &Expr,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        if let Some(position) = frame.local(expression) {
            return self.read_local(&frame.locals[position]);
        }
        match expression {
            Expr::Lit(it) => literal(&it.lit, expected),
            Expr::Paren(it) => self.eval(frame, &it.expr, expected),
            Expr::Reference(it) if it.mutability.is_none() => self.eval(frame, &it.expr, expected),
            Expr::Reference(it) => {
                let place = self.place(frame, &it.expr)?;
                Ok(match place.load()? {
                    Value::Generator => Value::Generator,
                    _ => Value::Lent(place.into()),
                })
            }
            Expr::Assign(it) => self.assign(frame, it),
            Expr::Block(it) if it.label.is_none() => self.block(frame, &it.block.stmts, expected),
            Expr::Array(it) => self.list(frame, it.elems.iter(), expected),
            Expr::Tuple(it) => {
                let types = if let Some(Ty::Tuple(types)) = expected { &types[..] } else { &[] };
                let items =
                    it.elems.iter().enumerate().map(|(at, it)| self.eval(frame, it, types.get(at)));
                items.collect::<EvalResult<_>>().map(Value::Tuple)
            }
            Expr::Path(it) => self.call(frame, it.qself.as_ref(), &it.path, None, expected),
            Expr::Call(it) => {
                let Expr::Path(callee) = &*it.func else { return needs_compiler(expression) };
                if frame.local(&it.func).is_some() {
                    return needs_compiler(expression);
                }
                let arguments = it.args.iter().map(Argument::Written).collect();
                self.call(frame, callee.qself.as_ref(), &callee.path, Some(arguments), expected)
            }
            Expr::MethodCall(it) => self.method_call(frame, it, expected),
            Expr::Macro(it) => self.expand(frame, &it.mac, expected),
            Expr::Struct(it) if it.qself.is_none() => self.struct_literal(frame, it, expected),
            Expr::Field(it) => {
                let base = self.eval(frame, &it.base, None)?.loaded()?;
                self.field_of(&base, &member_name(&it.member))
            }
            Expr::If(it) => self.branch(frame, it, expected),
            Expr::Match(it) => self.choose_arm(frame, it, expected),
            Expr::Let(it) => {
                let value = self.eval(frame, &it.expr, None)?;
                self.fits(frame, &it.pat, &value).map(Value::Bool)
            }
            Expr::Unary(it) => match (
                it.op,
                self.eval(frame, &it.expr, expected.filter(|_| matches!(it.op, UnOp::Neg(_))))?
                    .loaded()?,
            ) {
                (UnOp::Neg(_), Value::Integer(number)) if number != i128::MIN => {
                    Ok(Value::Integer(-number))
                }
                (UnOp::Neg(_), Value::Float(number)) => Ok(Value::Float(-number)),
                (UnOp::Neg(_), Value::Single(number)) => Ok(Value::Single(-number)),
                (UnOp::Not(_), Value::Bool(it)) => Ok(Value::Bool(!it)),
                (UnOp::Deref(_), Value::Declared { ty, .. })
                    if self.has_member(&ty, "deref")? =>
                {
                    needs_compiler(expression)
                }
                (UnOp::Deref(_), value) => Ok(value),
                _ => needs_compiler(expression),
            },
            Expr::Cast(it) => match self.eval(frame, &it.expr, None)? {
                number @ Value::Integer(_) => number.convert(&self.ty(&frame.scope, &it.ty)),
                _ => needs_compiler(expression),
            },
            Expr::Binary(it) => self.binary(frame, it, expected),
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => {
                decline("a loop needs the compiler")
            }
            _ => needs_compiler(expression),
        }
    }

    fn read_local(&mut self, local: &Local) -> EvalResult<Value> {
        let value = local.place.load()?;
        self.spend(value.weight())?;
        Ok(value)
    }

    fn list<'a>(
        &mut self,
        frame: &mut Frame,
        items: impl Iterator<Item = &'a Expr>,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let item = match expected {
            Some(Ty::List(item) | Ty::Array(item, _)) => Some(&**item),
            _ => None,
        };
        let items = items.map(|it| self.eval(frame, it, item)).collect::<EvalResult<Vec<_>>>()?;
        let kind = items.first().map(std::mem::discriminant);
        match items.iter().all(|it| Some(std::mem::discriminant(it)) == kind) {
            true => Ok(Value::List(items)),
            false => decline("the items depend on type inference"),
        }
    }

    pub fn field_of(&mut self, base: &Value, member: &str) -> EvalResult<Value> {
        let field = match base {
            Value::Unknown(decline) => return Err(decline.clone()),
            Value::Tuple(items) => member.parse().ok().and_then(|at: usize| items.get(at)),
            Value::Declared { ty: Ty::Named(id, _), fields, .. } => {
                let shape = self.shape(*id, View::Serde)?;
                shape
                    .fields
                    .list
                    .iter()
                    .position(|it| it.member == member)
                    .and_then(|at| fields.get(at))
            }
            _ => None,
        };
        let field =
            field.ok_or_else(|| Decline::new(format!("the value has no field `{member}`")))?;
        self.spend(field.weight())?;
        field.clone().known()
    }
}

fn literal(literal: &Lit, expected: Option<&Ty>) -> EvalResult<Value> {
    let float = |digits: &str, suffix| match suffix == "f32" || expected == Some(&Ty::Plain("f32"))
    {
        true => digits.parse().ok().map(Value::Single),
        false => digits.parse().ok().map(Value::Float),
    };
    let value = match literal {
        Lit::Str(text) => Some(Value::Text(text.value())),
        Lit::Char(letter) => Some(Value::Text(letter.value().into())),
        Lit::Bool(it) => Some(Value::Bool(it.value)),
        Lit::Int(it) if it.suffix().starts_with('f') => float(it.base10_digits(), it.suffix()),
        Lit::Int(it) => it.base10_parse().ok().map(Value::Integer),
        Lit::Float(it) => float(it.base10_digits(), it.suffix()),
        _ => None,
    };
    value.map_or_else(|| needs_compiler(literal), Ok)
}
