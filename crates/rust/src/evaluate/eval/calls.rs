//! Paths in expressions: functions, constants and constructors.

use std::rc::Rc;

use quote::ToTokens;
use syn::Expr;

use super::functions::bind_generics;
use super::{Frame, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::names::{External, Library, Member, Named, Namespace, names_of};
use crate::evaluate::schema::METHODS;
use crate::evaluate::shape::{Style, View, member_name};
use crate::evaluate::ty::{Scope, Ty, written_arguments};
use crate::syntax::Unparsed;

pub enum Argument<'a> {
    Written(&'a Expr),
    /// With its type, if that is known.
    Given(Value, Option<&'a Ty>),
}

pub enum Definition {
    Function(Box<syn::ItemFn>),
    Constant(Box<syn::Type>, Box<Expr>),
}

pub(super) enum Callee {
    Item(Rc<Unparsed>, Scope),
    /// A struct, or the variant at this position.
    Constructor(Ty, usize),
    /// A member that no `impl` of the type's own has.
    Associated(Ty, String),
    External(External),
    Parameter(i128),
}

impl Reader<'_> {
    /// Calls the function that an attribute names.
    pub fn call_path(
        &mut self,
        scope: &Scope,
        path: &syn::Path,
        arguments: Vec<Value>,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let arguments = arguments.into_iter().map(|it| Argument::Given(it, None)).collect();
        self.call(&mut scope.into(), None, path, Some(arguments), expected)
    }

    pub fn call_member(&mut self, member: Member, arguments: Vec<Value>) -> EvalResult<Value> {
        let arguments = arguments.into_iter().map(|it| Argument::Given(it, None)).collect();
        self.invoke(
            &mut (&member.scope).into(),
            &member.item,
            member.scope.clone(),
            Some(arguments),
        )
    }

    /// `arguments` is `None` for a path that is not called.
    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        arguments: Option<Vec<Argument>>,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        match self.callee(&frame.scope, qself, path, expected)? {
            Callee::Item(item, mut scope) => {
                if let Definition::Function(function) = &*self.definition(&item, &scope)? {
                    let written = self.type_arguments(&frame.scope, path);
                    bind_generics(
                        &mut scope,
                        &function.sig,
                        written,
                        arguments.as_deref(),
                        expected,
                    )?;
                }
                self.invoke(frame, &item, scope, arguments)
            }
            Callee::Constructor(ty, variant) => self.construct(frame, ty, variant, arguments),
            Callee::Associated(ty, name) => self
                .associated(frame, &ty, &name, arguments, expected)?
                .map_or_else(|| needs_compiler(path), Ok),
            Callee::External(it) => self
                .external(frame, &it, arguments, expected)?
                .map_or_else(|| needs_compiler(path), Ok),
            Callee::Parameter(number) => Ok(Value::Integer(number)),
        }
    }

    pub(super) fn argument(
        &mut self,
        frame: &mut Frame,
        argument: Argument,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        match argument {
            Argument::Written(expression) => self.eval(frame, expression, expected),
            Argument::Given(value, _) => Ok(value),
        }
    }

    pub(super) fn callee(
        &mut self,
        scope: &Scope,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
        expected: Option<&Ty>,
    ) -> EvalResult<Callee> {
        let names = names_of(path);
        let Some((name, prefix)) = names.split_last() else { return needs_compiler(path) };
        // Generic code sees only the members of traits.
        let is_generic = |ty: &str| scope.parameters.iter().any(|(parameter, _)| parameter == ty);
        let of_trait = |ty| match name == "default" || METHODS.contains(&name.as_str()) {
            true => Ok(Callee::Associated(ty, name.clone())),
            false => needs_compiler(path),
        };
        if let Some(qself) = qself {
            let ty = self.ty(scope, &qself.ty).known()?;
            return match prefix.iter().all(String::is_empty) {
                true if is_generic(&qself.ty.to_token_stream().to_string()) => of_trait(ty),
                true => self.member_of(ty, name),
                false => match self.resolve(scope.module, prefix, Namespace::Type)? {
                    Named::External(it)
                        if it.is(Library::Std, "Default")
                            || it.is(Library::Schemars, "JsonSchema") =>
                    {
                        Ok(Callee::Associated(ty, name.clone()))
                    }
                    _ => needs_compiler(path),
                },
            };
        }
        let is_type = match prefix {
            [] => match scope.parameter(name) {
                Some(Ty::Number(number)) => return Ok(Callee::Parameter(*number)),
                Some(own) => return Ok(Callee::Constructor(own.clone(), 0)),
                None => false,
            },
            [first] if scope.parameter(first).is_some() || scope.kube_name(first).is_some() => true,
            _ => match self.resolve(scope.module, prefix, Namespace::Type)? {
                Named::External(it) => it.is_built_in_type(),
                named => matches!(named, Named::Declaration(_)),
            },
        };
        if is_type {
            let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
            let owner = syn::Path { leading_colon: path.leading_colon, segments };
            let ty = self.owner(scope, &owner, expected)?;
            return match prefix {
                [only] if is_generic(only) => of_trait(ty),
                _ => self.member_of(ty, name),
            };
        }
        match self.resolve(scope.module, &names, Namespace::Value)? {
            Named::Item(item) => {
                Ok(Callee::Item(item.clone(), Scope::new(item.module, &item.file)))
            }
            Named::Declaration(_) => Ok(Callee::Constructor(self.owner(scope, path, expected)?, 0)),
            Named::Variant(id, name) => {
                let ty = self.declared_ty(id, Vec::new())?;
                self.member_of(inferred(ty, expected), &name)
            }
            Named::External(external) => Ok(Callee::External(external)),
            _ => needs_compiler(path),
        }
    }

    /// In an expression, the arguments that a type is not given are inferred.
    fn owner(&mut self, scope: &Scope, path: &syn::Path, expected: Option<&Ty>) -> EvalResult<Ty> {
        let ty = self.path_ty(scope, path)?.known()?;
        let is_parameter =
            path.get_ident().is_some_and(|it| scope.parameter(&it.to_string()).is_some());
        if is_parameter || written_arguments(path).next().is_some() {
            return Ok(ty);
        }
        let is_itself = |id: usize| {
            path.segments.last().is_some_and(|it| it.ident == self.tree.declarations[id].name)
        };
        match (inferred(ty.clone(), expected), ty) {
            // A parameter's default does not apply here.
            (same, Ty::Named(id, arguments))
                if !arguments.is_empty() && is_itself(id) && Some(&same) != expected =>
            {
                decline("the type's arguments are left to inference")
            }
            (ty, _) => Ok(ty),
        }
    }

    fn member_of(&mut self, ty: Ty, name: &str) -> EvalResult<Callee> {
        if let Ty::Named(id, _) = ty {
            let shape = self.shape(id, View::Serde)?;
            if let Some(variant) = shape.variants.iter().flatten().position(|it| it.ident == name) {
                return Ok(Callee::Constructor(ty, variant));
            } else if let Some(member) = self.inherent(&ty, name)? {
                return Ok(Callee::Item(member.item, member.scope));
            }
        }
        Ok(Callee::Associated(ty, name.into()))
    }

    fn construct(
        &mut self,
        frame: &mut Frame,
        ty: Ty,
        variant: usize,
        arguments: Option<Vec<Argument>>,
    ) -> EvalResult<Value> {
        let Ty::Named(id, type_arguments) = &ty else {
            return decline("the type has no constructor");
        };
        let (shape, scope) = (self.shape(*id, View::Serde)?, self.scope(*id, type_arguments));
        let declared = shape.fields_of(variant);
        let arguments = match (declared.style, arguments) {
            (Style::Unit, None) => Vec::new(),
            (Style::Newtype | Style::Tuple, Some(all)) if all.len() == declared.list.len() => all,
            _ => return decline("the constructor is used in a way that needs the compiler"),
        };
        let fields = declared.list.iter().zip(arguments).map(|(field, argument)| {
            let ty = self.ty(&scope, &field.ty);
            self.argument(frame, argument, Some(&ty))?.of_type(&ty)
        });
        Ok(Value::Declared { fields: fields.collect::<EvalResult<_>>()?, ty, variant })
    }

    pub(super) fn struct_literal(
        &mut self,
        frame: &mut Frame,
        literal: &syn::ExprStruct,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let scope = frame.scope.clone();
        let (ty, variant) = match self.owner(&scope, &literal.path, expected) {
            Ok(ty) => (ty, 0),
            Err(decline) => match self.callee(&scope, None, &literal.path, expected) {
                Ok(Callee::Constructor(ty, variant)) => (ty, variant),
                _ => return Err(decline),
            },
        };
        let Ty::Named(id, arguments) = &ty else { return needs_compiler(&literal.path) };
        let (shape, scope) = (self.shape(*id, View::Serde)?, self.scope(*id, arguments));
        let declared = &shape.fields_of(variant).list;
        let mut fields = vec![None; declared.len()];
        for given in &literal.fields {
            let Some(at) = declared.iter().position(|it| it.member == member_name(&given.member))
            else {
                return needs_compiler(given);
            };
            let field_ty = self.ty(&scope, &declared[at].ty);
            fields[at] = Some(self.typed(frame, &given.expr, &field_ty)?);
        }
        if let Some(rest) = &literal.rest
            && let Value::Declared { fields: others, .. } = self.typed(frame, rest, &ty)?
        {
            fields =
                fields.into_iter().zip(others).map(|(own, other)| own.or(Some(other))).collect();
        }
        match fields.into_iter().collect() {
            Some(fields) => Ok(Value::Declared { ty, variant, fields }),
            None => needs_compiler(literal),
        }
    }
}

/// The expected type, if it is this one with other arguments.
fn inferred(ty: Ty, expected: Option<&Ty>) -> Ty {
    match (&ty, expected) {
        (Ty::Named(id, _), Some(same @ Ty::Named(other, _))) if id == other => same.clone(),
        (Ty::Option(_), Some(same @ Ty::Option(_)))
        | (Ty::List(_), Some(same @ Ty::List(_)))
        | (Ty::Set(_), Some(same @ Ty::Set(_)))
        | (Ty::Map(..), Some(same @ Ty::Map(..))) => same.clone(),
        _ => ty,
    }
}
