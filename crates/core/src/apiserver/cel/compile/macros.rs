//! The macros that Kubernetes has beyond the standard ones, which the parser expands itself.
//!
//! Each becomes the very loop that the server makes of it, because cost is counted on that loop.

use super::{Problem, explain};
use crate::apiserver::cel::library::since;
use crate::apiserver::cel::tree::{ACCUMULATOR, Element, Expr, Kind, Loop};
use crate::apiserver::cel::value::Val;
use crate::kube_version::KubeVersion;

pub const NAMES: &str = "has all exists exists_one existsOne map filter transformList \
                         transformMap transformMapEntry optMap optFlatMap sortBy";

/// What `optMap` adds around its receiver, the copy of that, and its body.
pub const NODES_OF_OPT_MAP: usize = 9;

pub fn copies_receiver(name: &str) -> bool {
    matches!(name, "optMap" | "optFlatMap")
}

/// A method call, or what it stands for if it is a macro. The receiver is the first of `args`.
pub fn expand_method(
    name: &str,
    mut args: Vec<Expr>,
    version: KubeVersion,
) -> Result<Expr, Problem> {
    let (since, variables) = match (name, args.len() - 1) {
        ("all" | "exists" | "exists_one" | "existsOne", 3)
        | ("transformList" | "transformMap" | "transformMapEntry", 3 | 4) => {
            (since::TWO_VARIABLES, 2)
        }
        ("optMap" | "optFlatMap", 2) => (since::OPTIONALS, 1),
        ("sortBy", 2) => (since::MORE_LISTS, 1),
        _ => return Ok(Expr::call(name, true, args)),
    };
    let form = if variables == 2 { " with two variables" } else { "" };
    explain::require(version, since, &format!("`{name}`{form}"))?;
    let names = args.drain(1..=variables).map(|arg| match &arg.kind {
        Kind::Variable { name, .. } => loop_variable(name),
        _ => Err(explain::syntax(&format!("`{name}` starts with the names of its variables"))),
    });
    let names = names.collect::<Result<Vec<_>, _>>()?;
    if names.first() == names.get(1) {
        return Err(explain::syntax(&format!("both variables are named `{}`", names[0])));
    }
    let (receiver, body) = (args.remove(0), args.remove(args.len() - 1));
    Ok(match name {
        "optMap" | "optFlatMap" => map_optional(receiver, &names[0], body, name == "optMap"),
        "sortBy" => sort_by(receiver, names, body),
        _ => fold(name, receiver, names, args.pop(), body),
    })
}

pub fn loop_variable(name: &str) -> Result<String, Problem> {
    if name == "__result__" {
        return Err(explain::syntax("the name `__result__` is reserved"));
    }
    Ok(name.to_owned())
}

fn call<const N: usize>(name: &str, args: [Expr; N]) -> Expr {
    Expr::call(name, false, args.into())
}

fn list(item: Option<Expr>) -> Expr {
    Kind::List(item.map(|value| Element { value, optional: false }).into_iter().collect()).into()
}

fn fold(name: &str, range: Expr, variables: Vec<String>, filter: Option<Expr>, body: Expr) -> Expr {
    let so_far = || Expr::variable(ACCUMULATOR);
    let (flag, int) = (|flag| Expr::constant(Val::Bool(flag)), |n| Expr::constant(Val::Int(n)));
    let only_if = |test, step| call("_?_:_", [test, step, so_far()]);
    let (mut condition, mut result) = (flag(true), so_far());
    let (start, mut step) = match name {
        "all" => {
            condition = call("@not_strictly_false", [so_far()]);
            (flag(true), call("_&&_", [so_far(), body]))
        }
        "exists" => {
            condition = call("@not_strictly_false", [call("!_", [so_far()])]);
            (flag(false), call("_||_", [so_far(), body]))
        }
        "exists_one" | "existsOne" => {
            result = call("_==_", [so_far(), int(1)]);
            (int(0), only_if(body, call("_+_", [so_far(), int(1)])))
        }
        "transformMap" => {
            let key = Expr::variable(&variables[0]);
            (Kind::Map(Vec::new()).into(), call("@insert", [so_far(), key, body]))
        }
        "transformMapEntry" => (Kind::Map(Vec::new()).into(), call("@insert", [so_far(), body])),
        _ => (list(None), call("@append", [so_far(), list(Some(body))])),
    };
    if let Some(test) = filter {
        step = only_if(test, step);
    }
    let accumulator = ACCUMULATOR.to_owned();
    Kind::Loop(Box::new(Loop { range, variables, accumulator, start, condition, step, result }))
        .into()
}

/// `result`, in which `name` stands for `value`.
fn bind(name: &str, value: Expr, result: Expr) -> Expr {
    Kind::Loop(Box::new(Loop {
        range: list(None),
        variables: Vec::new(),
        accumulator: name.to_owned(),
        start: value,
        condition: Expr::constant(Val::Bool(false)),
        step: Expr::variable(name),
        result,
    }))
    .into()
}

fn map_optional(optional: Expr, name: &str, body: Expr, wraps: bool) -> Expr {
    let present = Expr::call("hasValue", true, vec![optional.clone()]);
    let mapped = bind(name, Expr::call("value", true, vec![optional]), body);
    let mapped = if wraps { call("optional.of", [mapped]) } else { mapped };
    call("_?_:_", [present, mapped, call("optional.none", [])])
}

fn sort_by(items: Expr, variables: Vec<String>, key: Expr) -> Expr {
    const INPUT: &str = "@input";
    let keys = fold("transformList", Expr::variable(INPUT), variables, None, key);
    bind(INPUT, items, Expr::call("@sortBy", true, vec![Expr::variable(INPUT), keys]))
}
