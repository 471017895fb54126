//! The notation in which the libraries declare their types.

use super::Function;
use crate::apiserver::cel::types::{Generic, Type};

/// One way to call a function.
#[derive(Debug)]
pub struct Overload {
    pub function: &'static Function,
    pub is_method: bool,
    /// The receiver first. `A` and `B` are type variables 0 and 1.
    pub parameters: Vec<Type>,
    pub result: Type,
}

/// Reads signatures such as `size(string) int` and `(list<T>) min() T for int double`, with `;`
/// between them. A receiver stands in parentheses, and `for` repeats the signature for each `T`.
pub fn parse(function: &'static Function) -> impl Iterator<Item = (&'static str, Overload)> {
    function.signatures.split(';').flat_map(move |signature| {
        let (signature, each) =
            signature.trim().split_once(" for ").unwrap_or((signature.trim(), "dyn"));
        let (receiver, rest) =
            match signature.strip_prefix('(').and_then(|rest| rest.split_once(") ")) {
                Some((receiver, rest)) => (Some(receiver), rest),
                None => (None, signature),
            };
        let (name, rest) = rest.split_once('(').expect("a signature has parameters");
        let (parameters, result) = rest.split_once(") ").expect("a signature has a result");
        each.split(' ').map(move |t| {
            let parameters = receiver.into_iter().chain(parameters.split_terminator(", "));
            let overload = Overload {
                function,
                is_method: receiver.is_some(),
                parameters: parameters.map(|text| parse_type(text, t)).collect(),
                result: parse_type(result, t),
            };
            (name, overload)
        })
    })
}

fn parse_type(text: &'static str, t: &'static str) -> Type {
    if let Some((name, inner)) = text.strip_suffix('>').and_then(|text| text.split_once('<')) {
        let generics = [Generic::List, Generic::Map, Generic::Optional, Generic::Meta];
        let generic = generics.into_iter().find(|generic| generic.name() == name);
        let generic = generic.expect("a signature names known generics");
        let count = if generic == Generic::Map { 2 } else { 1 };
        return Type::Generic(
            generic,
            inner.splitn(count, ',').map(|text| parse_type(text, t)).collect(),
        );
    }
    match text {
        "A" => Type::Variable(0),
        "B" => Type::Variable(1),
        "T" => parse_type(t, t),
        "dyn" => Type::Dyn,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        library => Type::Library(library),
    }
}
