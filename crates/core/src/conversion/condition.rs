//! What a schema asks of several fields together: CEL rules, junctors and `maxProperties`.
//!
//! Each becomes a term over whole paths, so that two versions' conditions can be compared wherever
//! they stand and whatever their fields are called.

use serde_json::json;

use crate::apiserver::cel::syntax_tree;
use crate::apiserver::cel::tree::{Access, Expr, Kind, Loop};
use crate::model::{CelRule, Schema};
use crate::path::{FieldPath, Segment};

const AND: &str = "_&&_";
const OR: &str = "_||_";
const NOT: &str = "!_";
const HAS: &str = "has";
const ONE_OF: &str = "oneOf";
const COUNT: &str = "count";

/// One side of a rule's `&&`, or a keyword.
pub struct Condition {
    /// The node that has it.
    pub path: FieldPath,
    /// For a message.
    pub name: String,
    pub term: Term,
    /// Without a parent that is read on the way to its field.
    pub reads: Vec<Read>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    Read(Read),
    /// JSON, or a name that stands for no field.
    Literal(String),
    Call(String, Vec<Term>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Read {
    pub path: FieldPath,
    /// False if only its presence, size or keys count.
    pub is_whole: bool,
    pub is_old: bool,
    /// The indices, loops and filters that choose the items on the path.
    pub picks: Vec<Term>,
}

/// The conditions of every node that has fields or items.
pub fn conditions(root: &Schema) -> Vec<Condition> {
    let mut all = Vec::new();
    root.walk(&mut |path, node| {
        if node.children().next().is_none() {
            return;
        }
        let of_rule = |rule: &CelRule| {
            (format!("the CEL rule `{}`", rule.rule.trim()), parts(&rule.rule, root, path))
        };
        let mut named: Vec<_> = node.validations.iter().map(of_rule).collect();
        named.extend(
            junctors(node, path).into_iter().map(|(key, term)| (format!("`{key}`"), term.parts())),
        );
        if let Some(most) = node.max_properties.filter(|it| *it < node.properties.len() as i64) {
            let present = node.properties.keys().map(|key| has(path.key(key)));
            let count = call(COUNT, present.chain([Term::Literal(most.to_string())]));
            named.push(("`maxProperties`".into(), vec![count]));
        }
        for (name, terms) in named {
            all.extend(terms.into_iter().map(|term| Condition {
                path: path.clone(),
                name: name.clone(),
                reads: term.reads(root),
                term,
            }));
        }
    });
    all
}

/// The sides of the `&&` in a rule at `path`.
pub fn parts(rule: &str, root: &Schema, path: &FieldPath) -> Vec<Term> {
    let own = |is_old| Term::Read(Read { is_old, ..Read::of(path.clone()) });
    let variables = vec![("self".to_owned(), own(false)), ("oldSelf".to_owned(), own(true))];
    let term = syntax_tree(rule).map(|tree| Scope { root, variables }.term(&tree));
    term.unwrap_or_else(|| Term::Call(rule.to_owned(), vec![own(false)])).parts()
}

impl Read {
    fn of(path: FieldPath) -> Self {
        Self { path, is_whole: true, is_old: false, picks: Vec::new() }
    }

    fn picking(mut self, segment: Option<Segment>, pick: Term) -> Term {
        segment.into_iter().for_each(|segment| self.path.push(segment));
        self.picks.push(pick);
        Term::Read(self)
    }
}

impl Term {
    /// Its value where the fields that `is_absent` selects are unset, if that decides it.
    pub fn without(&self, is_absent: &dyn Fn(&FieldPath) -> bool) -> Option<bool> {
        let Self::Call(name, terms) = self else { return None };
        let values: Vec<_> = terms.iter().map(|term| term.without(is_absent)).collect();
        match name.as_str() {
            HAS => self.asks_for().filter(|path| is_absent(path)).map(|_| false),
            NOT => values[0].map(|value| !value),
            AND | OR if values.contains(&Some(name == OR)) => Some(name == OR),
            AND | OR => values.iter().all(Option::is_some).then_some(name == AND),
            _ => None,
        }
    }

    fn parts(self) -> Vec<Self> {
        match self {
            Self::Call(name, terms) if name == AND => terms,
            term => vec![term],
        }
    }

    /// The field of a `has`.
    fn asks_for(&self) -> Option<&FieldPath> {
        match self {
            Self::Call(name, terms) if name == HAS => match terms.as_slice() {
                [Self::Read(read)] => Some(&read.path),
                _ => None,
            },
            _ => None,
        }
    }

    fn outline(self) -> Self {
        match self {
            Self::Read(read) => Self::Read(Read { is_whole: false, ..read }),
            term => term,
        }
    }

    fn reads(&self, root: &Schema) -> Vec<Read> {
        let (mut all, mut open) = (Vec::new(), vec![self]);
        while let Some(term) = open.pop() {
            match term {
                Self::Literal(_) => {}
                Self::Call(_, terms) => open.extend(terms),
                Self::Read(read) => {
                    open.extend(&read.picks);
                    let at = |path| Read { path, picks: Vec::new(), ..*read };
                    match root.at(&read.path).filter(|_| read.is_whole) {
                        Some(node) => node
                            .walk(&mut |below, _| all.push(at(read.path.join(below.segments())))),
                        None => all.push(at(read.path.clone())),
                    }
                }
            }
        }
        all.sort();
        all.dedup();
        // A path's own fields come right after it.
        let is_last = |read: &&Read| {
            let next = all.get(all.partition_point(|other| other.path <= read.path));
            next.is_none_or(|next| !is_above(&read.path, &next.path))
        };
        all.iter().filter(is_last).cloned().collect()
    }
}

/// A call in the one form that all its spellings have.
pub fn call(name: &str, terms: impl IntoIterator<Item = Term>) -> Term {
    let mut all = Vec::new();
    for term in terms {
        match term {
            Term::Call(inner, terms) if inner == name && [AND, OR].contains(&name) => {
                all.extend(terms)
            }
            term => all.push(term),
        }
    }
    if [AND, OR, ONE_OF, COUNT].contains(&name) {
        all.sort();
    }
    if [AND, OR].contains(&name) {
        // `has(a) && has(a.b)` is `has(a.b)`, and `a` may be a parent that one version lacks.
        let asked = |term: &Term| match term {
            Term::Call(not, terms) if name == OR && not == NOT => terms[0].asks_for().cloned(),
            _ => term.asks_for().filter(|_| name == AND).cloned(),
        };
        let paths: Vec<_> = all.iter().filter_map(asked).collect();
        all.retain(|term| asked(term).is_none_or(|own| !paths.iter().any(|it| is_above(&own, it))));
        if all.len() == 1 {
            return all.remove(0);
        }
    }
    Term::Call(name.to_owned(), all)
}

fn is_above(path: &FieldPath, other: &FieldPath) -> bool {
    path.covers(other) && path.segments().len() < other.segments().len()
}

fn has(path: FieldPath) -> Term {
    call(HAS, [Term::Read(Read::of(path)).outline()])
}

fn junctors(node: &Schema, path: &FieldPath) -> Vec<(&'static str, Term)> {
    let not = node.not.as_deref().map(std::slice::from_ref).unwrap_or_default();
    let all = [
        ("allOf", AND, node.all_of.as_slice()),
        ("anyOf", OR, node.any_of.as_slice()),
        ("oneOf", ONE_OF, node.one_of.as_slice()),
        ("not", NOT, not),
    ];
    let used = all.into_iter().filter(|(.., branches)| !branches.is_empty());
    used.map(|(key, name, all)| (key, call(name, all.iter().map(|it| branch(it, path))))).collect()
}

fn branch(node: &Schema, path: &FieldPath) -> Term {
    let mut terms: Vec<_> = node.required.iter().map(|key| has(path.key(key))).collect();
    terms.extend(junctors(node, path).into_iter().map(|(_, term)| term));
    for (key, field) in node.properties.iter() {
        terms.push(call(OR, [call(NOT, [has(path.key(key))]), branch(field, &path.key(key))]));
    }
    let mut rest = node.clone();
    (rest.required, rest.properties, rest.not) = Default::default();
    (rest.all_of, rest.any_of, rest.one_of) = Default::default();
    if rest != Schema::default() {
        terms.push(call(&json!(rest).to_string(), [Term::Read(Read::of(path.clone()))]));
    }
    call(AND, terms)
}

#[derive(Clone)]
struct Scope<'a> {
    root: &'a Schema,
    /// The innermost is last.
    variables: Vec<(String, Term)>,
}

impl Scope<'_> {
    fn term(&self, expr: &Expr) -> Term {
        let all = || expr.children().into_iter().map(|child| self.term(child));
        match &expr.kind {
            Kind::Constant(value) => {
                Term::Literal(expr.literal().map_or(format!("{value:?}"), |it| it.to_string()))
            }
            Kind::TypeName(name) => Term::Literal((*name).to_owned()),
            Kind::Variable { name, .. } => {
                let found = self.variables.iter().rfind(|(own, _)| own == name);
                found.map_or_else(|| Term::Literal(name.clone()), |(_, term)| term.clone())
            }
            Kind::Select(operand, field, access) => {
                let key = field.property.as_deref().unwrap_or(&field.name);
                let selected = match self.term(operand) {
                    Term::Read(read) => Term::Read(Read { path: read.path.key(key), ..read }),
                    other => call(&format!(".{key}"), [other]),
                };
                if *access == Access::Presence { call(HAS, [selected.outline()]) } else { selected }
            }
            Kind::Call(it) => self.function(&it.name, all().collect()),
            Kind::List(_) => call("list", all()),
            Kind::Map(_) => call("map", all()),
            Kind::Loop(body) => self.comprehension(body),
        }
    }

    fn function(&self, name: &str, terms: Vec<Term>) -> Term {
        match (name, terms.as_slice()) {
            ("hasValue", [Term::Read(_)]) => call(HAS, terms.into_iter().map(Term::outline)),
            ("size", [_]) => call(name, terms.into_iter().map(Term::outline)),
            ("_[_]" | "_[?_]", [Term::Read(read), index]) => {
                read.clone().picking(Some(self.each(read)), index.clone())
            }
            _ => call(name, terms),
        }
    }

    fn each(&self, container: &Read) -> Segment {
        let is_list = self.root.at(&container.path).and_then(Schema::item_schema).is_some();
        if is_list { Segment::Items } else { Segment::Values }
    }

    fn comprehension(&self, body: &Loop) -> Term {
        let mut inner = self.clone();
        let Some(last) = body.variables.last() else {
            let start = self.term(&body.start);
            // A copy of more than a path could double the term with each binding.
            let bound = match &start {
                Term::Read(read) if read.picks.is_empty() => start.clone(),
                _ => Term::Literal(body.accumulator.clone()),
            };
            inner.variables.push((body.accumulator.clone(), bound));
            return call("bind", [start, inner.term(&body.result)]);
        };
        let range = self.term(&body.range);
        for name in &body.variables {
            let mark = Term::Literal(format!("#{}", inner.variables.len()));
            let bound = match &range {
                Term::Read(read) => {
                    let (each, read) =
                        (self.each(read), Read { picks: Vec::new(), ..read.clone() });
                    let is_key =
                        name != last || (body.variables.len() == 1 && each != Segment::Items);
                    if is_key {
                        read.picking(None, mark).outline()
                    } else {
                        read.picking(Some(each), mark)
                    }
                }
                _ => mark,
            };
            inner.variables.push((name.clone(), bound));
        }
        match (range, filter_of(body, last)) {
            (Term::Read(read), Some(test)) if self.each(&read) == Segment::Items => {
                read.picking(None, inner.term(test))
            }
            (range, _) => {
                let rest = [&body.start, &body.condition, &body.step, &body.result];
                call("loop", [range.outline()].into_iter().chain(rest.map(|it| inner.term(it))))
            }
        }
    }
}

/// The test of a loop that only passes some of its items on.
fn filter_of<'a>(body: &'a Loop, item: &str) -> Option<&'a Expr> {
    let [test, append, _] = body.step.children()[..] else { return None };
    let Kind::List(items) = &append.children().get(1)?.kind else { return None };
    (items.first()?.value.dotted_name()? == item).then_some(test)
}
