//! Parsing and running the functions and constants of the source.

use std::rc::Rc;

use proc_macro2::{Delimiter, Group, TokenTree};
use quote::ToTokens;
use syn::{Expr, FnArg, Stmt};

use super::calls::{Argument, Callee, Definition};
use super::place::Place;
use super::{Frame, Local, Value, needs_compiler};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::meta::Meta;
use crate::evaluate::ty::{SCHEMA, Scope, Ty};
use crate::syntax::{Kind, Unparsed, is_punct, parse_tokens};

impl Reader<'_> {
    /// Lets a `fn(&mut Schema)` change a schema.
    pub fn transform(
        &mut self,
        scope: &Scope,
        path: &syn::Path,
        schema: &mut serde_json::Value,
    ) -> EvalResult<()> {
        let Callee::Item(item, scope) = self.callee(scope, None, path, None)? else {
            return needs_compiler(path);
        };
        let place = Place::new(Value::Json(schema.take()), Some(SCHEMA));
        let lent = Argument::Given(Value::Lent(place.clone().into()), None);
        self.invoke(&mut (&scope).into(), &item, scope.clone(), Some(vec![lent]))?;
        *schema = place.load()?.into_schema()?;
        Ok(())
    }

    pub(super) fn definition(
        &mut self,
        item: &Rc<Unparsed>,
        scope: &Scope,
    ) -> EvalResult<Rc<Definition>> {
        if let Some(definition) = self.code.definitions.get(&Rc::as_ptr(item)) {
            return Ok(definition.clone());
        }
        let built = self.without_unbuilt_blocks(item);
        let tokens = || built.iter().cloned();
        let parsed = match item.head.kind {
            _ if has_attribute(&built[item.head.start..]) => None,
            Kind::Function => parse_tokens::<syn::ItemFn>(tokens())
                .filter(|it| it.sig.asyncness.is_none())
                .map(|it| (it.attrs.clone(), Definition::Function(it.into()))),
            _ => match parse_tokens(tokens()) {
                Some(syn::Item::Const(it)) => {
                    Some((it.attrs, Definition::Constant(it.ty, it.expr)))
                }
                Some(syn::Item::Static(it))
                    if matches!(it.mutability, syn::StaticMutability::None) =>
                {
                    Some((it.attrs, Definition::Constant(it.ty, it.expr)))
                }
                _ => None,
            },
        };
        let Some((attributes, definition)) = parsed else {
            return decline(format!("`{}` needs the compiler", item.head.name))
                .at(&item.file, item.head.line);
        };
        let attributes = self.attributes(scope, &attributes)?.unwrap_or_default();
        self.no_macro_among(scope, &attributes)?;
        Ok(self.code.definitions.entry(Rc::as_ptr(item)).or_insert(definition.into()).clone())
    }

    /// The item's tokens, with each `#[cfg(...)] { ... }` among its statements applied.
    fn without_unbuilt_blocks(&self, item: &Unparsed) -> Vec<TokenTree> {
        let mut tokens = item.tokens.clone();
        let Some(TokenTree::Group(body)) = tokens.last_mut() else { return tokens };
        let (statements, mut kept) = (Vec::from_iter(body.stream()), Vec::new());
        let mut rest = statements.as_slice();
        while let [first, others @ ..] = rest {
            rest = others;
            if let [TokenTree::Group(attribute), TokenTree::Group(block), after @ ..] = others
                && is_punct(first, '#')
                && block.delimiter() == Delimiter::Brace
                && let Some(cfg) = parse_tokens(attribute.stream()).map(Meta::of)
                && let Some(predicate) = cfg.inside().filter(|_| cfg.name == "cfg")
                && let Some(holds) = self.tree.crate_of(item.module).holds(&predicate)
            {
                rest = if holds { &others[1..] } else { after };
            } else {
                kept.push(first.clone());
            }
        }
        let span = body.span();
        *body = Group::new(body.delimiter(), kept.into_iter().collect());
        body.set_span(span);
        tokens
    }

    pub(super) fn invoke(
        &mut self,
        caller: &mut Frame,
        item: &Rc<Unparsed>,
        scope: Scope,
        arguments: Option<Vec<Argument>>,
    ) -> EvalResult<Value> {
        let definition = self.definition(item, &scope)?;
        let mut frame = Frame { scope, locals: Vec::new() };
        let (function, arguments) = match (&*definition, arguments) {
            (Definition::Constant(ty, value), None) => {
                let ty = self.ty(&frame.scope, ty);
                return self.typed(&mut frame, value, &ty);
            }
            (Definition::Function(it), Some(arguments))
                if it.sig.inputs.len() == arguments.len() =>
            {
                (it, arguments)
            }
            _ => {
                return decline(format!(
                    "`{}` is used in a way that needs the compiler",
                    item.head.name
                ));
            }
        };
        for (parameter, argument) in function.sig.inputs.iter().zip(arguments) {
            match parameter {
                FnArg::Typed(parameter) => {
                    let ty = self.ty(&frame.scope, &parameter.ty);
                    let value = self.argument(caller, argument, Some(&ty))?.of_type(&ty)?;
                    frame.bind(&parameter.pat, value, Some(ty))?;
                }
                FnArg::Receiver(syn::Receiver {
                    kind: syn::ReceiverKind::Value | syn::ReceiverKind::Reference(_, _, None),
                    ..
                }) => {
                    let ty = frame.scope.own.clone();
                    let value = self.argument(caller, argument, ty.as_ref())?;
                    frame.locals.push(Local { name: "self".into(), place: Place::new(value, ty) });
                }
                FnArg::Receiver(receiver) => return needs_compiler(receiver),
            }
        }
        let returned = match &function.sig.output {
            syn::ReturnType::Type(_, ty) => self.ty(&frame.scope, ty),
            syn::ReturnType::Default => Ty::unit(),
        };
        let value = match function.block.stmts.as_slice() {
            [Stmt::Expr(Expr::Return(syn::ExprReturn { expr: Some(value), .. }), _)] => {
                self.eval(&mut frame, value, Some(&returned))
            }
            statements => {
                self.nested(|reader| reader.block(&mut frame, statements, Some(&returned)))
            }
        };
        value.and_then(|it| it.of_type(&returned)).at(&item.file, item.head.line)
    }
}

/// A parameter that is not written has to be the whole type of the argument or of the result.
pub(super) fn bind_generics(
    scope: &mut Scope,
    signature: &syn::Signature,
    written: Vec<Ty>,
    arguments: Option<&[Argument]>,
    expected: Option<&Ty>,
) -> EvalResult<()> {
    let mut written = written.into_iter();
    for parameter in &signature.generics.params {
        let name = match parameter {
            syn::GenericParam::Type(it) => it.ident.to_string(),
            syn::GenericParam::Const(it) => it.ident.to_string(),
            syn::GenericParam::Lifetime(_) => continue,
        };
        let is_it = |ty: &syn::Type| {
            ty.to_token_stream().to_string().trim_start_matches(['&', ' ']) == name
        };
        let inferred = match (signature.inputs.first(), arguments, &signature.output) {
            (Some(FnArg::Typed(first)), Some([Argument::Given(_, ty)]), _) if is_it(&first.ty) => {
                *ty
            }
            (None, _, syn::ReturnType::Type(_, result)) if is_it(result) => expected,
            _ => None,
        };
        let Some(ty) = written.next().or(inferred.cloned()) else {
            return decline(format!("`{name}` of `{}` is left to inference", signature.ident));
        };
        scope.parameters.push((name, ty));
    }
    Ok(())
}

/// A `cfg` could stand on any statement, field or item of a list.
fn has_attribute(tokens: &[TokenTree]) -> bool {
    let mut pending = tokens.to_vec();
    while let Some(token) = pending.pop() {
        match token {
            TokenTree::Group(group) => pending.extend(group.stream()),
            _ if is_punct(&token, '#') => return true,
            _ => {}
        }
    }
    false
}
