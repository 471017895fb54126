//! What the attributes of schemars, validator, garde and kube add to a schema.

use std::path::Path;

use proc_macro2::TokenTree;
use serde_json::Value as Json;

use super::compose::{has_type, object};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, decline};
use crate::evaluate::eval::{Template, Value};
use crate::evaluate::meta::{Meta, arguments};
use crate::evaluate::shape::{SHARED, View};
use crate::evaluate::ty::{STRING, Scope};
use crate::syntax::{is_punct, parse_tokens};

#[derive(Default)]
pub struct Keywords {
    docs: Vec<DocLine>,
    is_deprecated: bool,
    title: Option<syn::Expr>,
    description: Option<syn::Expr>,
    examples: Vec<syn::Expr>,
    extensions: Vec<(String, Template)>,
    transforms: Vec<syn::Path>,
    pub with: Option<With>,
    pub checks: Checks,
    pub is_inline: bool,
    /// schemars' own `rename`, which may name type parameters.
    pub is_renamed: bool,
    pub has_bound: bool,
    /// Those of `#[x_kube]`.
    pub rules: Vec<syn::Expr>,
    pub merge_strategy: Option<syn::Expr>,
}

enum DocLine {
    Text(String),
    Computed(Box<syn::Expr>),
}

pub enum With {
    Type(Box<syn::Type>),
    Function(syn::Path),
}

/// Where several attributes give one, the first holds.
#[derive(Default)]
pub struct Checks {
    length: Option<[Option<syn::Expr>; 2]>,
    range: Option<[Option<syn::Expr>; 2]>,
    /// With whether it is a plain substring.
    pattern: Option<(syn::Expr, bool)>,
    format: Option<&'static str>,
    pub is_required: bool,
    inner: Option<Box<Checks>>,
}

impl Keywords {
    pub fn of_container(attributes: &[Meta], view: View, file: &Path) -> EvalResult<Self> {
        Self::new(attributes, view, file, |keywords, argument| {
            keywords.is_inline |= argument.name == "inline";
            Ok(["inline", "crate"].contains(&&*argument.name))
        })
    }

    pub fn of_member(
        attributes: &[Meta],
        view: View,
        is_field: bool,
        file: &Path,
    ) -> EvalResult<Self> {
        let mut keywords = Self::new(attributes, view, file, |keywords, argument| {
            Ok(is_field && keywords.checks.add(argument, "schemars")?)
        })?;
        if view == View::Serde {
            return Ok(keywords);
        }
        let libraries =
            if view == View::KubeSchema { &["validate"][..] } else { &["validate", "garde"] };
        for library in libraries.iter().filter(|_| is_field) {
            for argument in arguments(attributes, library) {
                // schemars drops a whole attribute that it cannot parse.
                let is_meta = !argument.name.is_empty()
                    && (argument.is_word()
                        || argument.value().is_some()
                        || argument.inside().is_some());
                let added = if is_meta {
                    keywords.checks.add(&argument, library)
                } else {
                    Err(argument.unreadable())
                };
                added.at(file, argument.line)?;
            }
        }
        let of_serde = arguments(attributes, "serde").into_iter().find(|it| it.name == "with");
        if let Some(with) = of_serde.filter(|_| keywords.with.is_none()) {
            keywords.with = Some(With::Type(with.parse_unquoted().at(file, with.line)?));
        }
        Ok(keywords)
    }

    /// `other` is offered each argument of `#[schemars]` that not every item can have.
    fn new(
        attributes: &[Meta],
        view: View,
        file: &Path,
        other: impl Fn(&mut Self, &Meta) -> EvalResult<bool>,
    ) -> EvalResult<Self> {
        let mut keywords = Self::default();
        for attribute in attributes.iter().filter(|_| view != View::Serde) {
            let added = match attribute.name.as_str() {
                "doc" if attribute.value().is_some() => keywords.add_doc(attribute),
                "deprecated" => {
                    keywords.is_deprecated = view == View::Schemars;
                    Ok(())
                }
                "schemars" => attribute.list().iter().try_for_each(|it| {
                    let is_known = keywords.add(it)? || other(&mut keywords, it)?;
                    if is_known { Ok(()) } else { Err(it.unreadable()) }
                }),
                "x_kube" if view == View::KubeSchema => {
                    attribute.list().iter().try_for_each(|it| keywords.add_of_kube(it))
                }
                _ => Ok(()),
            };
            added.at(file, attribute.line)?;
        }
        Ok(keywords)
    }

    fn add_doc(&mut self, attribute: &Meta) -> EvalResult<()> {
        self.docs.push(match attribute.text() {
            Some(text) => DocLine::Text(text.strip_prefix(' ').unwrap_or(&text).to_owned()),
            None => DocLine::Computed(attribute.parse()?),
        });
        Ok(())
    }

    fn add(&mut self, argument: &Meta) -> EvalResult<bool> {
        match argument.name.as_str() {
            "title" => self.title = Some(argument.parse()?),
            "description" => self.description = Some(argument.parse()?),
            "example" => self.examples.push(argument.parse()?),
            "transform" => self
                .transforms
                .push(argument.parse().help("use `extend`, or the path of a function")?),
            "with" => self.with = Some(With::Type(argument.parse_unquoted()?)),
            "schema_with" => self.with = Some(With::Function(argument.parse_unquoted()?)),
            "rename" => self.is_renamed = true,
            "bound" => self.has_bound = true,
            "extend" => {
                for entry in argument.list() {
                    let extension = match entry.tokens.as_slice() {
                        [key @ TokenTree::Literal(_), equals, value @ ..]
                            if is_punct(equals, '=') =>
                        {
                            parse_tokens::<syn::LitStr>([key.clone()]).zip(Template::new(value))
                        }
                        _ => None,
                    };
                    let (key, value) = extension.ok_or_else(|| entry.unreadable())?;
                    self.extensions.push((key.value(), value));
                }
            }
            name => {
                return Ok(SHARED.contains(&name.trim_start_matches('!')));
            }
        }
        Ok(true)
    }

    fn add_of_kube(&mut self, argument: &Meta) -> EvalResult<()> {
        match argument.name.as_str() {
            "validation" => self.rules.push(argument.parse()?),
            "merge_strategy" => self.merge_strategy = Some(argument.parse_unquoted()?),
            "crates" | "cel" => {}
            _ => return Err(argument.unreadable()),
        }
        Ok(())
    }

    /// Nothing is said about the schema, though `with` may say whose it is.
    pub fn adds_nothing(&self) -> bool {
        let Checks { length, range, pattern, format, is_required, inner } = &self.checks;
        let checks = [
            length.is_some(),
            range.is_some(),
            pattern.is_some(),
            format.is_some(),
            *is_required,
            inner.is_some(),
        ];
        (self.docs.is_empty() && !self.is_deprecated && !checks.contains(&true))
            && (self.title.is_none() && self.description.is_none() && self.examples.is_empty())
            && (self.extensions.is_empty() && self.transforms.is_empty())
    }
}

impl Checks {
    /// Whether the argument is a check in the attribute of this name.
    fn add(&mut self, argument: &Meta, library: &str) -> EvalResult<bool> {
        let named = |name: &str| {
            argument.list().into_iter().find(|it| it.name == name && it.value().is_some())
        };
        let bare = || argument.inside().and_then(parse_tokens).ok_or_else(|| argument.unreadable());
        let pattern = match (argument.name.as_str(), library) {
            ("email", _) => return Ok(self.add_format("email")),
            ("url", _) => return Ok(self.add_format("uri")),
            ("ip", _) => return Ok(self.add_format("ip")),
            ("ipv4", _) => return Ok(self.add_format("ipv4")),
            ("ipv6", _) => return Ok(self.add_format("ipv6")),
            ("required", _) if argument.is_word() => {
                self.is_required = true;
                return Ok(true);
            }
            (name @ ("length" | "range"), _) => {
                let bound =
                    |end| named(end).or(named("equal")).map(|it| it.parse_unquoted()).transpose();
                let slot = if name == "length" { &mut self.length } else { &mut self.range };
                slot.get_or_insert([bound("min")?, bound("max")?]);
                return Ok(true);
            }
            ("inner", "schemars" | "garde") => {
                let inner = self.inner.get_or_insert_default();
                let known = argument
                    .list()
                    .iter()
                    .map(|it| inner.add(it, library))
                    .collect::<EvalResult<Vec<_>>>()?;
                return Ok(!known.contains(&false));
            }
            ("pattern", "schemars" | "garde") => (bare()?, false),
            ("regex", "schemars") => {
                (named("pattern").ok_or_else(|| argument.unreadable())?.parse()?, false)
            }
            ("regex", "validate") => {
                (named("path").ok_or_else(|| argument.unreadable())?.parse_unquoted()?, false)
            }
            ("contains", _) => (named("pattern").map_or_else(bare, |it| it.parse())?, true),
            _ => return Ok(false),
        };
        self.pattern.get_or_insert(pattern);
        Ok(true)
    }

    fn add_format(&mut self, format: &'static str) -> bool {
        self.format.get_or_insert(format);
        true
    }
}

impl Reader<'_> {
    pub(super) fn describe(
        &mut self,
        scope: &Scope,
        keywords: &Keywords,
        schema: &mut Json,
    ) -> EvalResult<()> {
        let lines = keywords.docs.iter().map(|line| match line {
            DocLine::Text(text) => Ok(text.clone()),
            DocLine::Computed(expression) => self.text(scope, expression),
        });
        let docs = lines.collect::<EvalResult<Vec<_>>>()?.join("\n");
        let (title, description) = match docs.trim_ascii() {
            docs if docs.starts_with('#') => docs.split_once('\n').unwrap_or((docs, "")),
            docs => ("", docs),
        };
        let parts = [
            ("title", &keywords.title, title.trim_start_matches('#')),
            ("description", &keywords.description, description),
        ];
        for (key, given, from_docs) in parts {
            let text = match given {
                Some(expression) => self.text(scope, expression)?,
                None => from_docs.trim_ascii().to_owned(),
            };
            if !text.is_empty() {
                object(schema).insert(key.into(), text.into());
            }
        }
        if keywords.is_deprecated {
            object(schema).insert("deprecated".into(), true.into());
        }
        if !keywords.examples.is_empty() {
            let examples = keywords.examples.iter().map(|it| self.json(scope, it));
            object(schema).insert("examples".into(), examples.collect::<EvalResult<_>>()?);
        }
        Ok(())
    }

    pub(super) fn extend(
        &mut self,
        scope: &Scope,
        keywords: &Keywords,
        schema: &mut Json,
    ) -> EvalResult<()> {
        for (key, template) in &keywords.extensions {
            let value = self.fill(&mut scope.into(), template)?;
            object(schema).insert(key.clone(), value);
        }
        let mut transforms = keywords.transforms.iter();
        (transforms.try_for_each(|function| self.transform(scope, function, schema)))
            .help("write out the keywords that it sets with `#[schemars(extend(...))]`")
    }

    pub(super) fn check(
        &mut self,
        scope: &Scope,
        checks: &Checks,
        schema: &mut Json,
    ) -> EvalResult<()> {
        let is_number = has_type(schema, "number") || has_type(schema, "integer");
        let bounds = [
            (&checks.length, has_type(schema, "string"), ["minLength", "maxLength"]),
            (&checks.length, has_type(schema, "array"), ["minItems", "maxItems"]),
            (&checks.range, is_number, ["minimum", "maximum"]),
        ];
        for (ends, _, keys) in bounds.into_iter().filter(|(_, applies, _)| *applies) {
            for (end, key) in ends.iter().flatten().zip(keys) {
                let Some(end) = end else { continue };
                let value = match self.value(scope, end, None)? {
                    number @ (Value::Integer(_) | Value::Float(_) | Value::Single(_)) => {
                        self.serialize(&number)?
                    }
                    _ => return decline(format!("`{key}` is not a number")),
                };
                object(schema).insert(key.into(), value);
            }
        }
        if let Some((pattern, is_plain)) =
            checks.pattern.as_ref().filter(|_| has_type(schema, "string"))
        {
            let text =
                self.text(scope, pattern).help("give the pattern as a literal or a constant")?;
            let text = if *is_plain { regex_syntax::escape(&text) } else { text };
            object(schema).insert("pattern".into(), text.into());
        }
        if let Some(format) = checks.format {
            object(schema).insert("format".into(), format.into());
        }
        let items = schema.get_mut("items").filter(|it| it.is_object() || it.is_boolean());
        checks
            .inner
            .as_ref()
            .zip(items)
            .map_or(Ok(()), |(inner, items)| self.check(scope, inner, items))
    }

    fn text(&mut self, scope: &Scope, expression: &syn::Expr) -> EvalResult<String> {
        self.value(scope, expression, Some(&STRING))?.into_text()
    }
}
