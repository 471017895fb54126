//! Blocks, and the variables that they declare.

use syn::spanned::Spanned;
use syn::{Expr, Pat, Stmt};

use super::{Frame, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain};
use crate::evaluate::ty::Ty;

impl Reader<'_> {
    pub(super) fn block(
        &mut self,
        frame: &mut Frame,
        statements: &[Stmt],
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        // An item is in scope before it is written.
        if let Some(item) = statements.iter().find(|it| matches!(it, Stmt::Item(_))) {
            return needs_compiler(item)
                .at(&frame.scope.file, item.span().start().line)
                .help("move it out of the function");
        }
        let (outer, mut last) = (frame.locals.len(), Value::unit());
        let returned = returned_variable(statements);
        for (position, statement) in statements.iter().enumerate() {
            let expected =
                expected.filter(|_| position + 1 == statements.len() || Some(position) == returned);
            last = match statement {
                Stmt::Local(local) => {
                    self.declare(frame, local, expected).map(|()| Value::unit())?
                }
                Stmt::Expr(expression, None) => self.eval(frame, expression, expected)?,
                Stmt::Expr(expression, Some(_)) => {
                    self.eval(frame, expression, None).map(|_| Value::unit())?
                }
                Stmt::Macro(it) if it.semi_token.is_none() => {
                    self.nested(|reader| reader.expand(frame, &it.mac, expected))?
                }
                _ => {
                    return needs_compiler(statement)
                        .at(&frame.scope.file, statement.span().start().line);
                }
            };
        }
        frame.locals.truncate(outer);
        Ok(last)
    }

    fn declare(
        &mut self,
        frame: &mut Frame,
        local: &syn::Local,
        expected: Option<&Ty>,
    ) -> EvalResult<()> {
        let Some(syn::LocalInit { expr, .. }) = &local.init else {
            return needs_compiler(local);
        };
        if let Pat::Type(typed) = &local.pat {
            let ty = self.ty(&frame.scope, &typed.ty);
            let value = self.typed(frame, expr, &ty)?;
            return frame.bind(&typed.pat, value, Some(ty));
        }
        let value = self.eval(frame, expr, expected)?;
        match &local.pat {
            Pat::Ident(_) => frame.bind(&local.pat, value, expected.cloned()),
            pattern if self.fits(frame, pattern, &value)? => Ok(()),
            _ => needs_compiler(local),
        }
    }
}

/// The position of the `let` whose variable is the block's value, and so has the block's type.
fn returned_variable(statements: &[Stmt]) -> Option<usize> {
    let Stmt::Expr(Expr::Path(last), None) = statements.last()? else { return None };
    statements.iter().rposition(|statement| {
        let Stmt::Local(local) = statement else { return false };
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        matches!(pattern, Pat::Ident(it) if last.path.is_ident(&it.ident))
    })
}
