//! The type checker. It stops at the first error, since later ones mostly follow from it.

use super::unify::Inference;
use super::{Problem, explain};
use crate::apiserver::cel::escape::is_keyword;
use crate::apiserver::cel::library::{self, since};
use crate::apiserver::cel::tree::{Access, Call, Element, Expr, Field, Kind, Loop};
use crate::apiserver::cel::types::{Generic, Type};
use crate::apiserver::cel::value::Val;
use crate::kube_version::KubeVersion;

/// Finds the functions of a name.
type Library = fn(&str) -> &'static [library::Overload];

/// Annotates the tree, given the types of its variables. Tells whether it uses `oldSelf`.
pub fn check<const N: usize>(
    expr: &mut Expr,
    variables: [(&str, Type); N],
    overloads: Library,
    version: KubeVersion,
    inference: Inference,
) -> Result<bool, Problem> {
    let variables = variables.map(|(name, ty)| (name.to_owned(), ty)).into();
    let mut checker = Checker { version, variables, overloads, inference, uses_old_self: false };
    let outcome = checker.check(expr).map(|_| checker.settle(expr));
    if checker.inference.gave_up() {
        return Err(Problem::too_complex());
    }
    outcome.map(|()| checker.uses_old_self)
}

struct Checker {
    version: KubeVersion,
    variables: Vec<(String, Type)>,
    overloads: Library,
    inference: Inference,
    uses_old_self: bool,
}

impl Checker {
    fn settle(&self, expr: &mut Expr) {
        expr.ty = self.inference.settle(&expr.ty);
        expr.children_mut().into_iter().for_each(|child| self.settle(child));
    }

    fn check(&mut self, expr: &mut Expr) -> Result<Type, Problem> {
        if let Some((name, ty)) = self.named_type(expr)? {
            *expr = Expr { kind: Kind::TypeName(name), ty: Generic::Meta.of(ty) };
        }
        expr.ty = match &mut expr.kind {
            Kind::Constant(value) => constant_type(value),
            Kind::TypeName(_) => expr.ty.clone(),
            Kind::Variable { name, slot } => {
                let known = || self.variables.iter().map(|(known, _)| known.as_str());
                *slot = (known().rposition(|known| known == name))
                    .ok_or_else(|| explain::unknown_variable(name, &self.variables))?;
                self.uses_old_self |= name == "oldSelf";
                self.variables[*slot].1.clone()
            }
            Kind::Select(operand, field, access) => self.select(operand, field, *access)?,
            Kind::Call(call) => self.call(call)?,
            Kind::List(items) => {
                let mut joined = None;
                for item in items {
                    let ty = self.element(item)?;
                    joined = Some(self.inference.join(joined, ty));
                }
                Type::list(joined.unwrap_or_else(|| self.inference.fresh()))
            }
            Kind::Map(entries) => {
                let (mut keys, mut values) = (None, None);
                for (key, value) in entries {
                    let key = self.check(key)?;
                    keys = Some(self.inference.join(keys, key));
                    let value = self.element(value)?;
                    values = Some(self.inference.join(values, value));
                }
                let mut or_fresh = |ty: Option<Type>| ty.unwrap_or_else(|| self.inference.fresh());
                Type::map(or_fresh(keys), or_fresh(values))
            }
            Kind::Loop(body) => self.check_loop(body)?,
        };
        if self.inference.weigh(&expr.ty) {
            Ok(expr.ty.clone())
        } else {
            Err(Problem::too_complex())
        }
    }

    fn named_type(&self, expr: &Expr) -> Result<Option<(&'static str, Type)>, Problem> {
        let Some(name) = expr.dotted_name() else { return Ok(None) };
        if self.variables.iter().any(|(variable, _)| *variable == name) {
            return Ok(None);
        }
        match library::named_type(&name, self.version) {
            None if name.starts_with("google.protobuf.") => Err(explain::message_type(&name)),
            found => Ok(found),
        }
    }

    fn element(&mut self, element: &mut Element) -> Result<Type, Problem> {
        let ty = self.check(&mut element.value)?;
        if !element.optional {
            return Ok(ty);
        }
        let inner = ty.inside(Generic::Optional).cloned();
        inner.ok_or_else(|| explain::expected("an optional after `?`", &ty))
    }

    fn select(
        &mut self,
        operand: &mut Expr,
        field: &Field,
        access: Access,
    ) -> Result<Type, Problem> {
        let outer = self.check(operand)?;
        let outer = self.inference.resolve(&outer);
        let inner = outer.inside(Generic::Optional);
        let ty = match inner.unwrap_or(&outer) {
            Type::Generic(Generic::Map, parameters) => parameters[1].clone(),
            Type::Library("Authorizer") if field.name == "requestResource" => {
                Type::Library("ResourceCheck")
            }
            Type::Object(shape) => {
                let name = &field.name;
                let bare_keyword = is_keyword(name) && self.version.at_least(since::BARE_KEYWORDS);
                let found =
                    shape.field(&if bare_keyword { format!("__{name}__") } else { name.clone() });
                (found.and_then(|shape| shape.cel_type()))
                    .ok_or_else(|| explain::unknown_field(operand, name, shape))?
            }
            open @ (Type::Dyn | Type::Variable(_)) => {
                self.inference.unify(&Type::Dyn, open);
                Type::Dyn
            }
            other => return Err(explain::no_fields(operand, &field.name, other)),
        };
        Ok(match access {
            Access::Presence => Type::Bool,
            Access::Required if inner.is_none() => ty,
            _ => Generic::Optional.of(ty),
        })
    }

    fn call(&mut self, call: &mut Call) -> Result<Type, Problem> {
        // In `sets.contains(a, b)`, what looks like a receiver is a namespace.
        if call.is_method
            && let Some(namespace) = call.args[0].dotted_name()
        {
            let name = format!("{namespace}.{}", call.name);
            if !library::overloads(&name).is_empty() {
                call.args.remove(0);
                (call.name, call.is_method) = (name, false);
            } else if library::is_namespace(&namespace)
                && self.variables.iter().all(|(variable, _)| *variable != namespace)
            {
                return Err(explain::unknown_function(&name));
            }
        }
        let (receiver, rest) = call.args.split_at_mut(call.is_method.into());
        for arg in rest.iter_mut().chain(receiver) {
            self.check(arg)?;
        }
        let args: Vec<_> = call.args.iter().map(|arg| arg.ty.clone()).collect();
        let all = (self.overloads)(&call.name);
        let mut result: Option<Type> = None;
        for overload in all.iter().filter(|overload| overload.is_method == call.is_method) {
            if self.version.at_least(overload.function.since)
                && let Some(ty) =
                    self.inference.apply(&overload.parameters, &overload.result, &args)
            {
                call.overloads.push(overload);
                result =
                    Some(if result.is_none_or(|earlier| earlier == ty) { ty } else { Type::Dyn });
            }
        }
        result.ok_or_else(|| self.no_overload(call, &args))
    }

    fn no_overload(&mut self, call: &Call, args: &[Type]) -> Problem {
        let all = (self.overloads)(&call.name);
        let later = all.iter().find(|overload| {
            overload.is_method == call.is_method
                && self.inference.apply(&overload.parameters, &overload.result, args).is_some()
        });
        let args: Vec<_> = args.iter().map(|ty| self.inference.settle(ty)).collect();
        match later {
            Some(overload) => {
                explain::too_new(&explain::usage(call, &args), overload.function.since)
            }
            None if all.is_empty() => explain::unknown_function(&call.name),
            None => explain::no_overload(call, &args),
        }
    }

    fn check_loop(&mut self, body: &mut Loop) -> Result<Type, Problem> {
        let range = self.check(&mut body.range)?;
        let accumulator = self.check(&mut body.start)?;
        let range = self.inference.resolve(&range);
        let types = match (&range, body.variables.len()) {
            (Type::Generic(Generic::List, item), 2) => vec![Type::Int, item[0].clone()],
            (Type::Generic(Generic::List | Generic::Map, parameters), _) => parameters.to_vec(),
            (Type::Dyn | Type::Variable(_), _) => {
                self.inference.unify(&Type::Dyn, &range);
                vec![Type::Dyn, Type::Dyn]
            }
            _ => return Err(explain::expected("a list or map to loop over", &range)),
        };
        let outer = self.variables.len();
        self.variables.push((body.accumulator.clone(), accumulator.clone()));
        self.variables.extend(body.variables.iter().cloned().zip(types));
        self.check(&mut body.condition)?;
        let step = self.check(&mut body.step)?;
        if !self.inference.unify(&accumulator, &step) {
            return Err(explain::expected(&accumulator.to_string(), &step));
        }
        self.variables.truncate(outer + 1);
        let result = self.check(&mut body.result)?;
        self.variables.truncate(outer);
        Ok(self.inference.resolve(&result))
    }
}

fn constant_type(value: &Val) -> Type {
    match value {
        Val::Null => Type::Null,
        Val::Bool(_) => Type::Bool,
        Val::Int(_) => Type::Int,
        Val::Uint(_) => Type::Uint,
        Val::Double(_) => Type::Double,
        Val::Str(_) => Type::String,
        Val::Bytes(_) => Type::Bytes,
        _ => Type::Dyn,
    }
}
