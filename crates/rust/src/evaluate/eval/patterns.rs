//! Patterns, in `let`, `if let`, `match` and `matches!`.

use syn::Pat;

use super::calls::Callee;
use super::{Frame, Value, literal, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::names::{Named, Namespace};
use crate::evaluate::shape::{View, member_name};
use crate::evaluate::ty::Ty;
use crate::syntax::Kind;

impl Reader<'_> {
    pub(super) fn choose_arm(
        &mut self,
        frame: &mut Frame,
        written: &syn::ExprMatch,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let (value, outer) = (self.eval(frame, &written.expr, None)?, frame.locals.len());
        for arm in &written.arms {
            let is_taken = self.fits(frame, &arm.pat, &value)?;
            let result = is_taken.then(|| self.eval(frame, &arm.body, expected));
            frame.locals.truncate(outer);
            if let Some(result) = result {
                return result;
            }
        }
        decline("no arm of the `match` fits")
    }

    /// Whether the value fits. The pattern's variables are added to the frame.
    pub(super) fn fits(&mut self, frame: &mut Frame, pat: &Pat, value: &Value) -> EvalResult<bool> {
        self.spend(value.weight())?;
        self.nested(|reader| reader.fits_here(frame, pat, value))
    }

    fn fits_here(&mut self, frame: &mut Frame, pat: &Pat, value: &Value) -> EvalResult<bool> {
        match (pat, value) {
            (Pat::Wild(_), _) => Ok(true),
            (Pat::Ident(it), _) if it.by_ref.is_none() && it.subpat.is_none() => {
                // A constant or a unit variant of that name is compared with, and not hidden.
                let name = [it.ident.to_string()];
                let is_constant = match self.find(frame.scope.module, &name, Namespace::Value)? {
                    Some(Named::Item(item)) => item.head.kind == Kind::Constant,
                    Some(Named::External(_)) => name[0].starts_with(char::is_uppercase),
                    other => other.is_some(),
                };
                match is_constant {
                    true => self.fits_path(frame, &it.ident.clone().into(), value),
                    false => frame.bind(pat, value.clone(), None).map(|()| true),
                }
            }
            (_, Value::Unknown(decline)) => Err(decline.clone()),
            (Pat::Guard(it), _) => Ok(self.fits(frame, &it.pat, value)?
                && self.eval(frame, &it.guard, None)?.into_bool()?),
            (Pat::Paren(it), _) => self.fits(frame, &it.pat, value),
            // The variables would borrow from it.
            (_, Value::Lent(_)) => needs_compiler(pat),
            (Pat::Reference(it), _) => self.fits(frame, &it.pat, value),
            (Pat::Or(it), _) => {
                it.cases.iter().try_fold(false, |done, it| Ok(done || self.fits(frame, it, value)?))
            }
            (Pat::Lit(it), _) => self.equals(value, &literal(&it.lit, None)?),
            (Pat::Path(it), _) if it.qself.is_none() => self.fits_path(frame, &it.path, value),
            (Pat::Tuple(it), Value::Tuple(items)) => self.all_fit(frame, it.elems.iter(), items),
            (Pat::TupleStruct(it), Value::Option(inner)) => match inner {
                Some(inner) => self.all_fit(frame, it.elems.iter(), std::slice::from_ref(inner)),
                None => Ok(false),
            },
            (Pat::TupleStruct(it), Value::Declared { fields, .. }) => Ok(self
                .fits_path(frame, &it.path, value)?
                && self.all_fit(frame, it.elems.iter(), fields)?),
            (Pat::Struct(it), Value::Declared { ty: Ty::Named(id, _), variant, fields }) => {
                let shape = self.shape(*id, View::Serde)?;
                let mut fits =
                    shape.variants.is_none() || self.fits_path(frame, &it.path, value)?;
                for written in &it.fields {
                    let mut declared = shape.fields_of(*variant).list.iter().zip(fields);
                    let field = declared.find(|(it, _)| it.member == member_name(&written.member));
                    fits = match field {
                        Some((_, field)) if fits => self.fits(frame, &written.pat, field)?,
                        _ => false,
                    };
                }
                Ok(fits)
            }
            _ => needs_compiler(pat),
        }
    }

    /// A variant fits whatever its fields hold.
    fn fits_path(
        &mut self,
        frame: &mut Frame,
        path: &syn::Path,
        value: &Value,
    ) -> EvalResult<bool> {
        if let Value::Declared { ty, variant, .. } = value
            && let Callee::Constructor(_, named) =
                self.callee(&frame.scope, None, path, Some(ty))?
        {
            return Ok(named == *variant);
        }
        match (self.call(frame, None, path, None, None)?, value) {
            (Value::Option(None), Value::Option(inner)) => Ok(inner.is_none()),
            (constant, _) => self.equals(value, &constant),
        }
    }

    fn all_fit<'a>(
        &mut self,
        frame: &mut Frame,
        patterns: impl Iterator<Item = &'a Pat>,
        values: &[Value],
    ) -> EvalResult<bool> {
        let patterns = Vec::from_iter(patterns);
        let patterns = match patterns.as_slice() {
            [first @ .., Pat::Rest(_)] => first,
            all => all,
        };
        if let Some(rest) = patterns.iter().find(|it| matches!(it, Pat::Rest(_))) {
            return needs_compiler(rest);
        }
        let mut pairs = patterns.iter().zip(values);
        pairs.try_fold(true, |so_far, (pat, value)| Ok(so_far && self.fits(frame, pat, value)?))
    }

    /// `if`, whose condition may be or hold a `let`.
    pub(super) fn branch(
        &mut self,
        frame: &mut Frame,
        written: &syn::ExprIf,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let outer = frame.locals.len();
        let holds = self.eval(frame, &written.cond, None)?.into_bool()?;
        let result = holds.then(|| self.block(frame, &written.then_branch.stmts, expected));
        frame.locals.truncate(outer);
        match (result, &written.else_branch) {
            (Some(result), _) => result,
            (None, Some((_, other))) => self.eval(frame, other, expected),
            (None, None) => Ok(Value::unit()),
        }
    }
}
