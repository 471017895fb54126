//! Optional values.

use super::{Function, Run, define, since, special};
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::shape::Form;
use crate::apiserver::cel::tree::Access;
use crate::apiserver::cel::value::Val::{self, Bool, Optional};
use crate::apiserver::cel::value::{Fault, List, Map, error};

pub static FUNCTIONS: &[Function] = &[
    define!("optional.of(A) optional<A>", Price::Unit, {
        [value] => Val::optional(Some(value.clone()))
    })
    .since(since::OPTIONALS),
    define!("optional.ofNonZeroValue(A) optional<A>", Price::Unit, {
        [value] => Val::optional((!is_zero(value)).then(|| value.clone()))
    })
    .since(since::OPTIONALS),
    define!("optional.none() optional<A>", Price::Unit, {
        [] => Optional(None)
    })
    .since(since::OPTIONALS),
    define!("(optional<A>) hasValue() bool", Price::Unit, {
        [Optional(inner)] => Bool(inner.is_some())
    })
    .since(since::OPTIONALS),
    define!("(optional<A>) value() A", Price::Unit, {
        [Optional(Some(inner))] => inner.unwrapped()?,
        [Optional(None)] => error("`value()` of an empty optional")?,
    })
    .since(since::OPTIONALS),
    special(
        "(optional<A>) or(optional<A>) optional<A>",
        Price::Unit,
        Run::OrElse { unwraps: false },
    )
    .since(since::OPTIONALS),
    special("(optional<A>) orValue(A) A", Price::Unit, Run::OrElse { unwraps: true })
        .since(since::OPTIONALS),
    special(
        "_[_](optional<list<A>>, int) optional<A>; _[_](optional<map<A,B>>, A) optional<B>",
        Price::Unit,
        Run::Index(Access::Required),
    )
    .since(since::OPTIONALS),
    special(
        "_[?_](T, int) optional<A> for list<A> optional<list<A>>;
         _[?_](T, A) optional<B> for map<A,B> optional<map<A,B>>",
        Price::Unit,
        Run::Index(Access::Optional),
    )
    .since(since::OPTIONALS),
    define!("(list<A>) first() optional<A>", Price::Unit, |meter| {
        [Val::List(list)] => Val::optional(list.iter(meter).next().transpose()?)
    })
    .since(since::MORE_OPTIONALS),
    define!("(list<A>) last() optional<A>", Price::Unit, |meter| {
        [Val::List(list)] => {
            let last = list.len().checked_sub(1);
            Val::optional(last.map(|last| list.get(last, meter)).transpose()?)
        }
    })
    .since(since::MORE_OPTIONALS),
    define!(
        "optional.unwrap(list<optional<A>>) list<A>; (list<optional<A>>) unwrapOpt() list<A>",
        Price::Unit,
        |meter| { [Val::List(list)] => Val::list(present(list.to_vec(meter)?)?) }
    )
    .since(since::MORE_OPTIONALS),
];

fn present(optionals: Vec<Val>) -> Result<Vec<Val>, Fault> {
    let unwrap = |item| match item {
        Optional(inner) => inner.as_deref().map(Val::unwrapped),
        _ => Some(Err(Fault::NoOverload)),
    };
    optionals.into_iter().filter_map(unwrap).collect()
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Bool(false) | Val::Duration(0) => true,
        Val::Timestamp(time) => time.is_zero(),
        // The object's own lists and maps never count as empty.
        Val::List(List::Json(_, shape) | List::Built(_, Some(shape)))
        | Val::Map(Map::Json(_, shape))
            if !matches!(shape.form, Form::Raw) =>
        {
            false
        }
        other => other.as_double() == Some(0.0) || other.size() == Some(0),
    }
}
