//! The wording of compile errors.

use super::{Problem, macros};
use crate::apiserver::cel::escape::{escape, is_keyword};
use crate::apiserver::cel::library::{self, since};
use crate::apiserver::cel::rules::{NAME_UNKNOWN, NOT_CHECKED, SYNTAX_INVALID, TYPE_MISMATCH};
use crate::apiserver::cel::shape::Shape;
use crate::apiserver::cel::tree::{ACCUMULATOR, Call, Expr};
use crate::apiserver::cel::types::{Generic, Type, listed};
use crate::kube_version::KubeVersion;
use crate::wording::{closest, did_you_mean};

const EXCERPT_CHARACTERS: usize = 400;

/// The expression, or its line with a caret under `position`.
pub fn excerpt(source: &str, position: Option<(usize, usize)>) -> String {
    let cut = |text: &str, skip: usize| {
        let mut rest = text.chars().skip(skip);
        let shown: String = rest.by_ref().take(EXCERPT_CHARACTERS).collect();
        if rest.next().is_some() { shown + "..." } else { shown }
    };
    match position.and_then(|(line, column)| Some((source.lines().nth(line - 1)?, column))) {
        Some((line, column)) => {
            let skip = column.saturating_sub(EXCERPT_CHARACTERS / 2);
            format!("{}\n{:>width$}", cut(line, skip), "^", width = column - skip)
        }
        None => cut(source.trim(), 0),
    }
}

pub fn syntax(message: &str) -> Problem {
    let help = if message.contains("unescape") {
        Some(r"a backslash starts an escape; double it, or use a raw string such as r'\d+'")
    } else if message.contains("has()") {
        Some("`has` takes a field, as in `has(self.size)`; for a map key write `'key' in self.map`")
    } else {
        None
    };
    Problem::new(&SYNTAX_INVALID, message).help(help.map(String::from))
}

pub fn require(version: KubeVersion, since: u32, feature: &str) -> Result<(), Problem> {
    if version.at_least(since) { Ok(()) } else { Err(too_new(feature, since)) }
}

pub fn too_new(feature: &str, since: u32) -> Problem {
    Problem::new(&NAME_UNKNOWN, format!("{feature} needs Kubernetes 1.{since}"))
        .help(format!("do without it, or pass `--kube-version 1.{since}` if no cluster is older"))
}

pub fn message_type(name: &str) -> Problem {
    if name.trim_start_matches('.').starts_with("google.protobuf.") {
        return Problem::new(&NOT_CHECKED, format!("it uses the protobuf type `{name}`"));
    }
    Problem::new(&NAME_UNKNOWN, format!("there is no type `{name}` to construct"))
}

pub fn untyped_self() -> Problem {
    Problem::new(&TYPE_MISMATCH, "the field, or what it holds, has no type for `self` to take")
        .help("give it a `type`, or move the rule to the parent".to_owned())
}

pub fn unknown_variable(name: &str, variables: &[(String, Type)]) -> Problem {
    let is_field = matches!(&variables[0].1, Type::Object(shape) if shape.field(name).is_some());
    let known = variables.iter().map(|(name, _)| name.as_str()).filter(|name| !name.contains('@'));
    let help = is_field.then(|| format!("did you mean `self.{name}`?"));
    let help = help.or_else(|| did_you_mean(name, known));
    Problem::new(&NAME_UNKNOWN, format!("there is no variable `{name}`")).help(help.unwrap_or_else(
        || format!("a rule sees `{}` and `{}`; put text in quotes", variables[0].0, variables[1].0),
    ))
}

fn subject(operand: &Expr) -> String {
    operand.dotted_name().map_or_else(|| "the value".to_owned(), |name| format!("`{name}`"))
}

pub fn unknown_field(operand: &Expr, name: &str, shape: &Shape) -> Problem {
    let properties = || shape.properties().into_iter().flatten();
    let typed =
        || properties().filter(|(_, shape)| shape.is_typed()).map(|(name, _)| name.as_str());
    let dashed = || typed().find(|property| property.split(['-', '.', '/']).next() == Some(name));
    let help = if properties().any(|(property, shape)| property == name && !shape.is_typed()) {
        "rules cannot see a field that has no `type`, or a list or map of such values".to_owned()
    } else if is_keyword(name) && typed().any(|property| property == name) {
        format!("before Kubernetes 1.{}, write it as `__{name}__`", since::BARE_KEYWORDS)
    } else if let Some(spelled) = closest(name, typed()).or_else(dashed).and_then(escape) {
        format!("did you mean `{spelled}`?")
    } else if typed().eq(["generateName", "name"]) {
        "of a resource's metadata, rules see only `name` and `generateName`".to_owned()
    } else {
        let names: Vec<_> = typed().filter_map(escape).take(13).collect();
        match names.len() {
            0 => "rules see only the properties that the schema declares".to_owned(),
            13.. => format!("its fields include {}", names.join(", ")),
            _ => format!("its fields are {}", names.join(", ")),
        }
    };
    Problem::new(&NAME_UNKNOWN, format!("{} has no field `{name}`", subject(operand))).help(help)
}

pub fn no_fields(operand: &Expr, name: &str, ty: &Type) -> Problem {
    let help = if library::overloads(name).iter().any(|overload| overload.is_method) {
        Some(format!("did you mean `.{name}()`?"))
    } else {
        ty.inside(Generic::List).map(|_| format!("reach the items with `.all(x, x.{name} ...)`"))
    };
    let message = format!("{} is of type {ty}, which has no field `{name}`", subject(operand));
    Problem::new(&TYPE_MISMATCH, message).help(help)
}

pub fn unknown_function(name: &str) -> Problem {
    if macros::NAMES.split(' ').any(|known| known == name) {
        let example =
            if name == "has" { "has(self.size)".into() } else { format!("self.{name}(x, ...)") };
        return Problem::new(&NAME_UNKNOWN, format!("`{name}` does not take these arguments"))
            .help(format!("it is a macro, used as in `{example}`"));
    }
    Problem::new(&NAME_UNKNOWN, format!("there is no function `{name}`"))
        .help(did_you_mean(name, library::names().chain(macros::NAMES.split(' '))))
}

pub fn expected(wanted: &str, found: &Type) -> Problem {
    Problem::new(&TYPE_MISMATCH, format!("expected {wanted}, found {found}"))
}

pub fn wrong_result(found: &Type, wanted: &Type) -> Problem {
    let help = match found {
        Type::Dyn => Some(format!("convert it with `{wanted}(...)`")),
        Type::Generic(Generic::Optional, _) => Some("unwrap it with `.orValue(...)`".to_owned()),
        _ => None,
    };
    Problem::new(&TYPE_MISMATCH, format!("it gives {found}, and must give {wanted}")).help(help)
}

/// A call with types in place of its arguments: `int == string`.
pub fn usage(call: &Call, args: &[Type]) -> String {
    let name = call.name.trim_start_matches('@');
    match args {
        [a, b] if call.name == "@in" => format!("`{a} in {b}`"),
        [receiver, rest @ ..] if call.is_method => format!("`{receiver}.{name}({})`", listed(rest)),
        _ if !name.starts_with(char::is_alphabetic) => {
            let mut text = name.to_owned();
            if args.len() > 1 && !name.contains('[') {
                text = text.replace('_', " _ ").trim().to_owned();
            }
            format!(
                "`{}`",
                args.iter().fold(text, |text, ty| text.replacen('_', &ty.to_string(), 1))
            )
        }
        _ => format!("`{name}({})`", listed(args)),
    }
}

pub fn no_overload(call: &Call, args: &[Type]) -> Problem {
    let is_accumulator = |arg: &Expr| arg.dotted_name().as_deref() == Some(ACCUMULATOR);
    if let Some(position) = call.args.iter().position(is_accumulator)
        && matches!(call.name.as_str(), "_&&_" | "_||_" | "_?_:_")
    {
        return expected("bool as a macro's condition", &args[usize::from(position == 0)]);
    }
    let is_number = |ty: &Type| matches!(ty, Type::Int | Type::Uint | Type::Double);
    let help = match args {
        _ if call.name.starts_with(char::is_alphabetic) => {
            let forms = library::migration_overloads(&call.name).iter().map(|overload| {
                let call = Call { is_method: overload.is_method, args: Vec::new(), ..call.clone() };
                usage(&call, &overload.parameters)
            });
            Some(format!("there is {}", forms.collect::<Vec<_>>().join(", ")))
        }
        [.., a, b] if a != b && a.to_string() == b.to_string() => {
            Some("objects at different paths are different types; compare their fields".to_owned())
        }
        [a, b] if is_number(a) && is_number(b) => {
            Some("convert one side with `int()` or `double()`, or write 1.0 for 1".to_owned())
        }
        [Type::Null, _] | [_, Type::Null] => Some("test for a field with `has()`".to_owned()),
        _ if args.iter().any(|ty| ty.inside(Generic::Optional).is_some()) => {
            Some("unwrap the optional with `.orValue(...)` or `.value()`".to_owned())
        }
        [Type::String, _] | [_, Type::String] if call.name == "_+_" => {
            Some("convert the other side with `string()`".to_owned())
        }
        _ => None,
    };
    Problem::new(&TYPE_MISMATCH, format!("{} is not defined", usage(call, args))).help(help)
}
