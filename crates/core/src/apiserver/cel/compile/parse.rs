//! The `cel` crate's syntax tree, turned into ours.

use cel::common::ast::{self, EntryExpr, IdedExpr, LiteralValue, operators};
use cel::parser::{ParseErrors, PrattParser};

use super::{Problem, explain, macros, tokens};
use crate::apiserver::cel::library::since;
use crate::apiserver::cel::rules;
use crate::apiserver::cel::tree::{ACCUMULATOR, Access, Element, Expr, Kind, Loop};
use crate::apiserver::cel::value::Val;
use crate::kube_version::KubeVersion;

/// How deep the server lets brackets nest, and operators.
const MAX_DEPTH: u16 = 250;

/// `optMap` copies its receiver, so a chain of them doubles with each link. Without it there is
/// about one node for each character at most.
const MAX_NODES_PER_BYTE: usize = 8;
const MAX_NODES: usize = 200_000;

/// Each can put a value one level deeper, and functions on values recurse.
const MAX_LITERALS: usize = 5000;

pub fn parse(source: &str, version: KubeVersion) -> Result<Expr, Problem> {
    tokens::screen(source)?;
    let parser = PrattParser::new().max_recursion_depth(MAX_DEPTH - 1).enable_optional_syntax(true);
    let parser = parser.enable_ident_escape_syntax(version.at_least(since::QUOTED_FIELDS));
    let parsed = parser.parse(source).map_err(syntax_error)?;
    let max_nodes = MAX_NODES.min(MAX_NODES_PER_BYTE * source.len());
    Converter { version, depth: 0, nodes: 0, max_nodes, literals: 0 }.convert(&parsed)
}

fn syntax_error(errors: ParseErrors) -> Problem {
    let first = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first());
    let message = first.map_or("it does not parse", |error| &error.msg);
    let position = first.and_then(|error| {
        let (line, column) = (error.pos.0.try_into().ok()?, error.pos.1.try_into().ok()?);
        (line > 0).then_some((line, column))
    });
    Problem { position, ..explain::syntax(message.trim_start_matches("Syntax error: ")) }
}

struct Converter {
    version: KubeVersion,
    depth: u16,
    nodes: usize,
    max_nodes: usize,
    /// List and map literals.
    literals: usize,
}

impl Converter {
    fn convert(&mut self, node: &IdedExpr) -> Result<Expr, Problem> {
        let nests = u16::from(counts_as_nesting(&node.expr));
        self.depth += nests;
        self.nodes += 1;
        self.literals += usize::from(matches!(node.expr, ast::Expr::List(_) | ast::Expr::Map(_)));
        if self.depth > MAX_DEPTH {
            return Err(explain::syntax(&format!("operators nest more than {MAX_DEPTH} deep")));
        }
        if self.nodes > self.max_nodes || self.literals > MAX_LITERALS {
            return Err(Problem::too_complex());
        }
        let converted = self.convert_kind(&node.expr);
        self.depth -= nests;
        converted
    }

    fn convert_kind(&mut self, node: &ast::Expr) -> Result<Expr, Problem> {
        Ok(match node {
            ast::Expr::Literal(literal) => Expr::constant(constant(literal)),
            ast::Expr::Ident(name) => Expr::variable(name.trim_start_matches('.')),
            ast::Expr::Select(select) => {
                let access = if select.test { Access::Presence } else { Access::Required };
                Expr::select(self.convert(&select.operand)?, &select.field, access)
            }
            ast::Expr::Call(call) => self.call(call)?,
            ast::Expr::List(list) => {
                let items = list.elements.iter().enumerate().map(|(index, item)| {
                    self.element(item, list.optional_indices.binary_search(&index).is_ok())
                });
                Kind::List(items.collect::<Result<_, _>>()?).into()
            }
            ast::Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        let key = self.convert(&entry.key)?;
                        entries.push((key, self.element(&entry.value, entry.optional)?));
                    }
                }
                Kind::Map(entries).into()
            }
            ast::Expr::Comprehension(body) => Kind::Loop(Box::new(Loop {
                range: self.convert(&body.iter_range)?,
                variables: vec![macros::loop_variable(&body.iter_var)?],
                accumulator: body.accu_var.clone(),
                start: self.convert(&body.accu_init)?,
                condition: self.convert(&body.loop_cond)?,
                step: self.convert(&body.loop_step)?,
                result: self.convert(&body.result)?,
            }))
            .into(),
            ast::Expr::Struct(message) => return Err(explain::message_type(&message.type_name)),
            ast::Expr::Unspecified => {
                return Err(Problem::new(&rules::SYNTAX_INVALID, "it does not parse"));
            }
        })
    }

    fn element(&mut self, node: &IdedExpr, optional: bool) -> Result<Element, Problem> {
        if optional {
            explain::require(self.version, since::OPTIONALS, "`?` in a literal")?;
        }
        Ok(Element { value: self.convert(node)?, optional })
    }

    fn call(&mut self, call: &ast::CallExpr) -> Result<Expr, Problem> {
        let name = call.func_name.trim_start_matches('.');
        if let (operators::OPT_SELECT, [operand, field]) = (name, call.args.as_slice())
            && let ast::Expr::Literal(LiteralValue::String(field)) = &field.expr
        {
            explain::require(self.version, since::OPTIONALS, "`.?`")?;
            return Ok(Expr::select(self.convert(operand)?, field.inner(), Access::Optional));
        }
        let before = self.nodes;
        let nodes = call.target.as_deref().into_iter().chain(&call.args);
        let args = nodes.map(|node| self.convert(node)).collect::<Result<Vec<_>, _>>()?;
        if call.target.is_none() {
            let appends = name == operators::ADD
                && is_accumulator(&call.args[0])
                && matches!(args[1].kind, Kind::List(_));
            let name = if appends { "@append" } else { name };
            return Ok(Expr::call(name, false, args));
        }
        if macros::copies_receiver(name) {
            self.nodes += self.nodes - before + macros::NODES_OF_OPT_MAP;
        }
        macros::expand_method(name, args, self.version)
    }
}

fn is_accumulator(node: &IdedExpr) -> bool {
    matches!(&node.expr, ast::Expr::Ident(name) if name == ACCUMULATOR)
}

/// The server counts selections, method calls and operators other than the logical ones.
fn counts_as_nesting(node: &ast::Expr) -> bool {
    match node {
        ast::Expr::Select(_) | ast::Expr::Comprehension(_) => true,
        ast::Expr::Call(call) => {
            let name = call.func_name.as_str();
            let is_operator = name == operators::IN || name.starts_with('_');
            let is_logical = [operators::LOGICAL_AND, operators::LOGICAL_OR].contains(&name);
            call.target.is_some()
                || (is_operator && !is_logical && !call.args.iter().any(is_accumulator))
        }
        _ => false,
    }
}

fn constant(literal: &LiteralValue) -> Val<'static> {
    match literal {
        LiteralValue::Null => Val::Null,
        LiteralValue::Boolean(flag) => Val::Bool(**flag),
        LiteralValue::Int(number) => Val::Int(**number),
        LiteralValue::UInt(number) => Val::Uint(**number),
        LiteralValue::Double(number) => Val::Double(**number),
        LiteralValue::String(text) => Val::text(text.inner()),
        LiteralValue::Bytes(bytes) => Val::Bytes(bytes.inner().into()),
    }
}
