//! `json!`, `json_schema!`, `schema_for!`, `matches!`, `vec!` and the macros that make text.

use std::rc::Rc;

use crdsmith_core::limits;
use proc_macro2::{Delimiter, Spacing, TokenTree};
use quote::quote;
use serde_json::{Map, Value as Json};
use syn::Expr;

use super::value::json_weight;
use super::{Frame, Value};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, decline};
use crate::evaluate::names::{External, Library, Named, Namespace, names_of};
use crate::evaluate::ty::Ty;
use crate::syntax::{is_punct, parse_tokens};

/// The input of `json!`.
pub enum Template {
    Literal(Json),
    Array(Vec<Template>),
    Object(Vec<(Template, Template)>),
    Expression(Box<Expr>),
}

pub enum Input {
    Json(Template),
    List(Vec<Expr>),
    Match(Box<syn::ExprMatch>),
    Type(Box<syn::Type>),
}

impl Template {
    pub fn new(tokens: &[TokenTree]) -> Option<Self> {
        Some(match tokens {
            [TokenTree::Ident(word)] if word == "null" => Self::Literal(Json::Null),
            [TokenTree::Literal(it)] if let syn::Lit::Str(text) = syn::Lit::new(it.clone()) => {
                Self::Literal(text.value().into())
            }
            [TokenTree::Group(group)] if group.delimiter() != Delimiter::Parenthesis => {
                let inside = Vec::from_iter(group.stream());
                match group.delimiter() {
                    Delimiter::Brace => {
                        Self::Object(split(&inside).map(entry).collect::<Option<_>>()?)
                    }
                    _ => Self::Array(split(&inside).map(Self::new).collect::<Option<_>>()?),
                }
            }
            _ => Self::Expression(parse_tokens(tokens.iter().cloned())?),
        })
    }
}

fn entry(tokens: &[TokenTree]) -> Option<(Template, Template)> {
    let starts_path = |at: usize| matches!(&tokens[at..], [TokenTree::Punct(first), second, ..] if first.as_char() == ':' && first.spacing() == Spacing::Joint && is_punct(second, ':'));
    let colon = (1..tokens.len())
        .find(|at| is_punct(&tokens[*at], ':') && !starts_path(*at) && !starts_path(at - 1))?;
    Template::new(&tokens[..colon]).zip(Template::new(&tokens[colon + 1..]))
}

/// At each comma that is not within `::<...>`.
fn split(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    let (mut angles, mut colons) = (0_usize, 0);
    let pieces = tokens.split(move |token| {
        angles += usize::from(is_punct(token, '<') && (angles > 0 || colons > 1));
        angles = angles.saturating_sub(usize::from(is_punct(token, '>')));
        colons = if is_punct(token, ':') { colons + 1 } else { 0 };
        angles == 0 && is_punct(token, ',')
    });
    pieces.filter(|piece| !piece.is_empty())
}

impl Reader<'_> {
    pub fn fill(&mut self, frame: &mut Frame, template: &Template) -> EvalResult<Json> {
        Ok(match template {
            Template::Literal(literal) => {
                self.spend(json_weight(literal)).map(|()| literal.clone())?
            }
            Template::Array(items) => items
                .iter()
                .map(|it| self.nested(|reader| reader.fill(frame, it)))
                .collect::<EvalResult<_>>()?,
            Template::Object(entries) => {
                let mut object = Map::new();
                for (key, value) in entries {
                    let Json::String(key) = self.fill(frame, key)? else {
                        return decline("a key is not a string");
                    };
                    object.insert(key, self.nested(|reader| reader.fill(frame, value))?);
                }
                object.into()
            }
            Template::Expression(expression) => match self.eval(frame, expression, None)? {
                Value::Json(json) => json,
                other => self.serialize(&other)?,
            },
        })
    }

    pub(super) fn expand(
        &mut self,
        frame: &mut Frame,
        call: &syn::Macro,
        expected: Option<&Ty>,
    ) -> EvalResult<Value> {
        let unknown = || {
            decline(format!("the macro `{}!` needs the compiler", names_of(&call.path).join("::")))
        };
        let Some(Named::External(named)) =
            self.find(frame.scope.module, &names_of(&call.path), Namespace::Macro)?
        else {
            return unknown();
        };
        let Some(input) = self.input(call, &named) else { return unknown() };
        let arguments = match &*input {
            Input::Json(template) => return self.fill(frame, template).map(Value::Json),
            Input::Match(arms) => return self.choose_arm(frame, arms, None),
            Input::Type(written) => {
                let ty = self.ty(&frame.scope, written);
                return self.root_schema(&ty).map(Value::Json);
            }
            Input::List(arguments) => arguments,
        };
        if named.name() == "vec" {
            return self.list(frame, arguments.iter(), expected);
        }
        let texts = arguments.iter().map(|it| self.eval(frame, it, None)?.shown());
        let texts = texts.collect::<EvalResult<Vec<_>>>()?;
        let text = match (named.name(), texts.as_slice()) {
            ("concat", _) => texts.concat(),
            ("format", [template, rest @ ..]) => self.format(frame, template, rest)?,
            ("env", [name, ..]) => self.variable(frame.scope.module, name)?,
            ("module_path", []) => self.tree.modules[frame.scope.module].path.clone(),
            ("include_str", [name]) => self.include(frame, name)?,
            _ => return unknown(),
        };
        self.spend(text.len() / 64)?;
        Ok(Value::Text(text))
    }

    fn input(&mut self, call: &syn::Macro, named: &External) -> Option<Rc<Input>> {
        if let Some(input) = self.code.macros.get(&std::ptr::from_ref(call)) {
            return Some(input.clone());
        }
        let tokens = Vec::from_iter(call.tokens.clone());
        let input = match (named.library, named.name()) {
            (Library::SerdeJson, "json") | (Library::Schemars, "json_schema") => {
                Input::Json(Template::new(&tokens)?)
            }
            (Library::Schemars, "schema_for") => Input::Type(parse_tokens(tokens)?),
            (Library::Std, "matches") => {
                let mut parts = split(&tokens);
                let (value, pattern) = (parts.next()?, parts.next()?);
                Input::Match(parse_tokens(
                    quote!(match (#(#value)*) { #(#pattern)* => true, _ => false }),
                )?)
            }
            (Library::Std, "concat" | "env" | "format" | "include_str" | "module_path" | "vec") => {
                let arguments = split(&tokens).map(|it| parse_tokens(it.iter().cloned()));
                Input::List(arguments.collect::<Option<_>>()?)
            }
            _ => return None,
        };
        Some(self.code.macros.entry(call).or_insert(input.into()).clone())
    }

    /// Only `{}` and `{name}` are filled in.
    fn format(
        &mut self,
        frame: &mut Frame,
        mut template: &str,
        arguments: &[String],
    ) -> EvalResult<String> {
        let (mut text, mut arguments) = (String::new(), arguments.iter());
        while let Some(brace) = template.find(['{', '}']) {
            text.push_str(&template[..brace]);
            template = &template[brace..];
            if template.starts_with("{{") || template.starts_with("}}") {
                text.push_str(&template[..1]);
                template = &template[2..];
                continue;
            }
            let (name, rest) = template[1..].split_once('}').unwrap_or(("?", ""));
            let part = match (name, frame.position(name), syn::parse_str::<syn::Ident>(name)) {
                ("", ..) if let Some(next) = arguments.next() => next.clone(),
                (_, Some(at), Ok(_)) => self.read_local(&frame.locals[at])?.shown()?,
                (_, None, Ok(constant)) => {
                    self.call(frame, None, &constant.into(), None, None)?.shown()?
                }
                _ => return decline(format!("`{{{name}}}` in `format!` needs the compiler")),
            };
            self.spend(part.len() / 64)?;
            text.push_str(&part);
            template = rest;
        }
        Ok(text + template)
    }

    fn include(&mut self, frame: &Frame, name: &str) -> EvalResult<String> {
        let file = frame.scope.file.with_file_name("").join(name);
        let is_small =
            file.metadata().is_ok_and(|it| it.is_file() && it.len() <= limits::FILE_BYTES);
        let origin = self.tree.crate_of(frame.scope.module).origin;
        let text = is_small.then(|| self.tree.read_text(&file, origin).ok()).flatten();
        text.map_or_else(|| decline(format!("`{name}` cannot be read")), Ok)
    }
}
