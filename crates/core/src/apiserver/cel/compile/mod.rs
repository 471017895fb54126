//! From the text of an expression to a typed tree, refusing what the server refuses.

mod check;
mod explain;
mod literals;
mod macros;
mod parse;
mod tokens;
mod unify;

use std::sync::Arc;

use self::unify::Inference;
use super::shape::Shape;
use super::tree::Expr;
use super::types::{Generic, Type};
use super::{library, rules};
use crate::finding::{Finding, Rule};
use crate::kube_version::KubeVersion;

/// What an expression may refer to.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub shape: &'a Arc<Shape>,
    pub optional_old_self: bool,
    pub version: KubeVersion,
}

/// An expression that the server accepts, cost aside.
pub struct Compiled {
    /// As written, which is what the server estimates.
    pub checked: Expr,
    pub program: Program,
}

/// What it takes to run an expression.
pub struct Program {
    /// With constants worked out.
    pub folded: Expr,
    pub uses_old_self: bool,
}

/// Why an expression did not compile.
#[derive(Debug)]
pub struct Problem {
    pub rule: &'static Rule,
    pub message: String,
    pub help: Option<String>,
    /// Line and column in the expression, from 1.
    pub position: Option<(usize, usize)>,
}

impl Problem {
    fn new(rule: &'static Rule, message: impl Into<String>) -> Self {
        Self { rule, message: message.into(), help: None, position: None }
    }

    fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    fn too_complex() -> Self {
        Self::new(&rules::NOT_CHECKED, "it is too large or too deeply nested to be analysed")
    }

    /// `subject` says which expression `source` is.
    pub fn finding(&self, subject: &str, source: &str) -> Finding {
        let finding = Finding::new(self.rule, format!("{subject}: {}", self.message));
        Finding { help: self.help.clone(), ..finding }
            .detail(explain::excerpt(source, self.position))
    }
}

pub fn excerpt(source: &str) -> String {
    explain::excerpt(source, None)
}

/// The expression with its macros expanded and no types yet, if any release can parse it.
pub fn syntax_tree(source: &str) -> Option<Expr> {
    parse::parse(source, KubeVersion { minor: u32::MAX }).ok()
}

/// Compiles an expression that has to give a value of type `wanted`.
pub fn compile(source: &str, wanted: &Type, scope: Scope) -> Result<Compiled, Problem> {
    let own = scope.shape.cel_type().ok_or_else(explain::untyped_self)?;
    let old = if scope.optional_old_self { Generic::Optional.of(own.clone()) } else { own.clone() };
    let mut checked = parse::parse(source, scope.version)?;
    let inference = Inference::new(source.len());
    let variables = [("self", own), ("oldSelf", old)];
    let uses_old_self =
        check::check(&mut checked, variables, library::overloads, scope.version, inference)?;
    let mut folded = checked.clone();
    literals::validate(&mut folded, scope.version)?;
    if checked.ty != *wanted {
        return Err(explain::wrong_result(&checked.ty, wanted));
    }
    literals::fold(&mut folded)?;
    Ok(Compiled { checked, program: Program { folded, uses_old_self } })
}

/// Compiles an expression of a migration, and gives its type. No server runs it, so it may use the
/// functions of every release, and literals that mix types.
pub fn compile_for_migration(
    source: &str,
    [own, parent]: [Type; 2],
) -> Result<(Expr, Type), Problem> {
    let version = KubeVersion { minor: u32::MAX };
    let mut expr = parse::parse(source, version)?;
    let (variables, inference) =
        ([("self", own), ("parent", parent)], Inference::new(source.len()));
    check::check(&mut expr, variables, library::migration_overloads, version, inference)?;
    let ty = expr.ty.clone();
    literals::fold(&mut expr)?;
    Ok((expr, ty))
}

/// Checks a match condition of an admission webhook.
pub fn compile_condition(
    source: &str,
    variables: [(&str, Type); 5],
    version: KubeVersion,
) -> Result<(), Problem> {
    let mut expr = parse::parse(source, version)?;
    let inference = Inference::new(source.len());
    check::check(&mut expr, variables, library::admission_overloads, version, inference)?;
    literals::validate(&mut expr, version)?;
    if expr.ty != Type::Bool {
        return Err(explain::wrong_result(&expr.ty, &Type::Bool));
    }
    literals::fold(&mut expr)
}
