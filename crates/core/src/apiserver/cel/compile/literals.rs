//! What the server does with constants once the types are right.

use std::sync::Arc;

use super::Problem;
use crate::apiserver::cel::library::{Pattern, Run, check_format_call, since};
use crate::apiserver::cel::rules::{LITERAL_INVALID, TYPE_MISMATCH};
use crate::apiserver::cel::run::evaluate_constant;
use crate::apiserver::cel::tree::{Call, Element, Expr, Kind};
use crate::apiserver::cel::types::{Generic, Type};
use crate::apiserver::cel::value::{Fault, Shared, Val};
use crate::apiserver::go::re2;
use crate::kube_version::KubeVersion;

const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

/// Literals hold one type, and constant format strings fit their arguments.
pub fn validate(expr: &mut Expr, version: KubeVersion) -> Result<(), Problem> {
    validate_within(expr, version, false)
}

fn validate_within(
    expr: &mut Expr,
    version: KubeVersion,
    mut in_format: bool,
) -> Result<(), Problem> {
    match &expr.kind {
        Kind::List(items) if !in_format => one_type("list", items.iter().map(element_type))?,
        Kind::Map(entries) if !in_format => {
            one_type("map", entries.iter().map(|(key, _)| &key.ty))?;
            one_type("map", entries.iter().map(|(_, value)| element_type(value)))?;
        }
        Kind::Call(call) if call.name == "format" => {
            in_format = true;
            if let [template, Expr { kind: Kind::List(args), .. }] = call.args.as_slice()
                && let Some(template) = template.as_constant().and_then(Val::as_str)
            {
                check_format_call(template, args)
                    .map_err(|why| Problem::new(&LITERAL_INVALID, why))?;
            }
        }
        // The server takes the first argument for the pattern, even in `matches(text, pattern)`.
        Kind::Call(call)
            if call.name == "matches"
                && !call.is_method
                && version.at_least(since::MORE_STRINGS) =>
        {
            constant_pattern(&call.args[0])?;
        }
        Kind::Call(call)
            if call.name == "duration"
                && call.args[0].ty == Type::Int
                && version.at_least(since::CORRECTIONS) =>
        {
            return Err(Problem::new(&TYPE_MISMATCH, "`duration(int)` is not defined").help(
                "give it a string, as in `duration('%ds'.format([self.seconds]))`".to_owned(),
            ));
        }
        _ => {}
    }
    expr.children_mut().into_iter().try_for_each(|child| validate_within(child, version, in_format))
}

fn element_type(element: &Element) -> &Type {
    let ty = &element.value.ty;
    ty.inside(Generic::Optional).filter(|_| element.optional).unwrap_or(ty)
}

fn one_type<'a>(literal: &str, mut types: impl Iterator<Item = &'a Type>) -> Result<(), Problem> {
    let Some(first) = types.next() else { return Ok(()) };
    types.find(|ty| *ty != first).map_or(Ok(()), |other| {
        let message = format!("a {literal} literal mixes {first} with another type, {other}");
        Err(Problem::new(&TYPE_MISMATCH, message)
            .help("convert them to one type, or wrap each in `dyn()`".to_owned()))
    })
}

/// Works out constant literals, conversions and patterns, so that no object pays for them.
pub fn fold(expr: &mut Expr) -> Result<(), Problem> {
    // The evaluator looks no deeper into a type, and the parameters can be large.
    if let Type::Generic(_, parameters) = &mut expr.ty {
        *parameters = Arc::default();
    }
    let mut constant = true;
    for child in expr.children_mut() {
        fold(child)?;
        constant &= child.as_constant().is_some();
    }
    let foldable = match &mut expr.kind {
        Kind::TypeName(_) | Kind::List(_) | Kind::Map(_) => constant,
        Kind::Call(Call { name, args, .. })
            if matches!(&**name, "matches" | "find" | "findAll") =>
        {
            if let Some(pattern) = constant_pattern(&args[1])? {
                args[1].kind = Kind::Constant(Val::Pattern(Shared::Owned(Arc::new(pattern))));
            }
            false
        }
        Kind::Call(Call { name, args, .. }) if name == "@in" => {
            // Nothing is in an empty list, not even an error.
            if matches!(args[1].as_constant(), Some(Val::List(list)) if list.len() == 0) {
                expr.kind = Kind::Constant(Val::Bool(false));
            }
            false
        }
        Kind::Call(call) if matches!(call.overloads[0].function.run, Run::Index(_)) => {
            call.args[1].as_constant().map_or(Ok(()), check_key)?;
            false
        }
        Kind::Call(call) => constant && CONVERSIONS.contains(&call.name.as_str()),
        _ => false,
    };
    if foldable {
        match evaluate_constant(expr) {
            Ok(value) => expr.kind = Kind::Constant(value),
            Err(Fault::Error(why)) => return Err(Problem::new(&LITERAL_INVALID, why)),
            Err(Fault::NoOverload) => {
                return Err(Problem::new(&LITERAL_INVALID, "a constant cannot be converted"));
            }
            Err(Fault::Unknown(_) | Fault::Stopped) => {}
        }
    }
    Ok(())
}

fn check_key(key: &Val) -> Result<(), Problem> {
    if matches!(key, Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Str(_)) {
        return Ok(());
    }
    let message = format!("a constant of type {} cannot be an index or key", key.type_name());
    Err(Problem::new(&LITERAL_INVALID, message).help("use a string, number or bool".to_owned()))
}

fn constant_pattern(expr: &Expr) -> Result<Option<Pattern>, Problem> {
    let Some(source) = expr.as_constant().and_then(Val::as_str) else { return Ok(None) };
    re2::check(source).map_err(|why| {
        Problem::new(&LITERAL_INVALID, format!("`{source}` is not an RE2 pattern: {why}"))
    })?;
    Ok(Some(Pattern::new(source)))
}
