//! Whether every value that a `convert` reads gives a result which the other version takes.
//!
//! No sample stands for all strings. So the field needs the rule that asks the server itself: the
//! other version's limits, with the step's expression in place of the value.

use crdsmith_core::apiserver::cel::syntax_tree;
use crdsmith_core::apiserver::cel::tree::{Expr, Kind};
use crdsmith_core::apiserver::go::formats::Format;
use crdsmith_core::conversion::condition::{Term, parts};
use crdsmith_core::conversion::layout::Field;
use crdsmith_core::migration::Effect;
use crdsmith_core::model::{ListType, Schema, SchemaType, Version};
use crdsmith_core::path::{FieldPath, exact};
use serde_json::{Number, Value, json};

use crate::keywords::{integer_range, json_number};
use crate::shape::Shape;
use crate::witness::fill::MOST_ENUM_VALUES;

/// Stands in for the end of a range that has none.
const LARGE: f64 = 1e6;
/// The same, for limits alone: an expression may well fail on it.
const HUGE: f64 = 1e15;

const PARSERS: [&str; 2] = ["fromYaml", "fromJson"];
/// What a migration's expression may use, and a rule may not.
const NOT_IN_RULES: [&str; 6] = ["parent", "optional", "fromYaml", "fromJson", "toYaml", "toJson"];
const NEVER_FAILING: [&str; 4] = ["string", "_+_", "toYaml", "toJson"];
/// Their results have several spellings, and each counts as exact.
const MEANINGS: [&str; 3] = ["duration", "quantity", "timestamp"];

/// A field that a `convert` takes to the node `other`.
pub struct Computed<'a> {
    pub field: &'a Field<'a>,
    pub other: &'a Schema,
    pub is_forward: bool,
    /// Whether the annotation is no place for a value on which the step fails.
    pub must_arrive: bool,
}

pub enum Remedy {
    AddRule(String),
    /// No rule can say what the other version asks.
    None,
}

impl Computed<'_> {
    /// Nothing if each result is valid.
    pub fn remedy(&self) -> Option<Remedy> {
        let (own, steps) = (self.field.schema, &self.field.trail.changed_by);
        let convert = steps.iter().find_map(|step| match step.effect() {
            Effect::Computes(convert) => Some(convert),
            _ => None,
        })?;
        let mut ways =
            [Some(&convert.value), convert.reverse.as_ref()].map(|it| Some(it?.source()));
        ways.rotate_left(usize::from(!self.is_forward));
        let (there, back) = (ways[0]?, ways[1]);
        let tree = syntax_tree(there)?;
        let uses = |names: &[&str]| words(there).any(|word| names.contains(&word));
        if !samples_of(own).is_empty() && !uses(&["parent"]) {
            return None;
        }

        let mut wanted = limits(self.other, there);
        // The rules that this check asks of the other version hold for whatever comes back.
        let asked_back = back.map(|back| {
            let rules = own.validations.iter().map(|it| applied(&it.rule, back));
            let all = limits(own, back).into_iter().chain(rules);
            all.chain([succeeds(back), is_exact(back, there)]).flat_map(|it| terms(&it)).collect()
        });
        let asked_back: Vec<_> = asked_back.unwrap_or_default();
        let rules = self.other.validations.iter().map(|it| &it.rule).filter(|rule| {
            !rule.contains("oldSelf") && !terms(rule).iter().all(|it| asked_back.contains(it))
        });
        wanted.extend(rules.map(|rule| applied(rule, there)));
        let must_be_exact = self.must_arrive && self.is_forward && !convert.lossy;
        match back.filter(|_| must_be_exact) {
            Some(back) => wanted.push(is_exact(there, back)),
            None if self.must_arrive && wanted.is_empty() && may_fail(&tree) => {
                wanted.push(succeeds(there));
            }
            None => {}
        }

        let may_round = must_be_exact && back.is_none() && is_number(self.other);
        let has_any_type = uses(&PARSERS) && Shape::of(self.other) != Shape::Any;
        if has_any_type || may_round || has_other_limits(self.other, &tree) {
            return Some(Remedy::None);
        }
        let is_alone = steps.iter().filter(|step| step.effect() != Effect::SetsField).count() == 1;
        let is_plain = is_alone
            && convert.when.is_none()
            && !wanted.iter().any(|rule| words(rule).any(|word| NOT_IN_RULES.contains(&word)));
        if !is_plain {
            return (!wanted.is_empty()).then_some(Remedy::None);
        }
        let held: Vec<_> = own.validations.iter().flat_map(|it| terms(&it.rule)).collect();
        wanted.retain(|rule| !terms(rule).iter().all(|term| held.contains(term)));
        let grouped = |rule: &String| match rule.contains("||") || rule.contains('?') {
            true => format!("({rule})"),
            false => rule.clone(),
        };
        let rule = wanted.iter().map(grouped).collect::<Vec<_>>().join(" && ");
        (!wanted.is_empty()).then_some(Remedy::AddRule(rule))
    }
}

/// The keywords of `node`, as rules about the result of `expression`.
fn limits(node: &Schema, expression: &str) -> Vec<String> {
    let about = |test: String| applied(&format!("self{test}"), expression);
    let (least, greatest) = range(node);
    let bound = |sign: &str, is_exclusive: bool, end: f64| {
        let equal = if is_exclusive { "" } else { "=" };
        end.is_finite().then(|| format!(" {sign}{equal} {}", json_number(end)))
    };
    let tests = [
        bound(">", node.exclusive_minimum, least),
        bound("<", node.exclusive_maximum, greatest),
        node.multiple_of.as_ref().map(|step| format!(" % {step} == 0")),
        node.min_length.or(node.min_items).map(|least| format!(".size() >= {least}")),
        node.max_length.or(node.max_items).map(|most| format!(".size() <= {most}")),
        node.pattern.as_ref().map(|pattern| format!(".matches({})", json!(pattern))),
        Some(Value::from_iter(node.enum_values.iter().filter(|it| !it.is_null()).cloned()))
            .filter(|_| !node.enum_values.is_empty())
            .map(|values| format!(" in {values}")),
    ];
    tests.into_iter().flatten().map(about).collect()
}

/// Whether `root` asks for something that `limits` has no rule for.
fn has_other_limits(root: &Schema, expression: &Expr) -> bool {
    let mut found = false;
    root.walk(&mut |below, node| {
        found |= !(below.is_root()
            || (limits(node, "self").is_empty() && node.validations.is_empty()))
            || node.required.iter().any(|key| !writes_key(expression, key))
            || node.min_properties.or(node.max_properties).is_some()
            || (node.branches().next().is_some() && !node.int_or_string)
            || node.not.is_some()
            || node.is_map_list()
            || node.list_type == Some(ListType::Set)
            || (node.is(SchemaType::String)
                && node.format.as_deref().and_then(Format::in_any_release).is_some());
    });
    found
}

fn writes_key(expr: &Expr, key: &str) -> bool {
    matches!(&expr.kind, Kind::Map(entries) if entries.iter().any(|(name, value)| {
        !value.optional && name.literal().is_some_and(|name| name == key)
    })) || expr.children().into_iter().any(|child| writes_key(child, key))
}

fn may_fail(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Select(..) => true,
        Kind::Call(call) if !NEVER_FAILING.contains(&call.name.as_str()) => true,
        _ => expr.children().into_iter().any(may_fail),
    }
}

fn succeeds(expression: &str) -> String {
    applied("self == self", expression)
}

fn is_exact(there: &str, back: &str) -> String {
    // The server puts no bound on the cost of `+` after `string()`, and refuses such a rule.
    let unit = back.strip_prefix("string(self)").and_then(|rest| rest.trim().strip_prefix('+'));
    let unit = unit.and_then(|unit| syntax_tree(unit)?.literal());
    let returned = match unit.as_ref().and_then(Value::as_str) {
        Some(unit) => format!("'%s{}'.format([{}])", unit.replace('%', "%%"), there.trim()),
        None => applied(back, there),
    };
    match MEANINGS.iter().find(|meaning| there.contains(&format!("{meaning}(self)"))) {
        Some(meaning) => format!("{meaning}({}) == {meaning}(self)", returned.trim()),
        None => format!("{} == self", operand(&returned)),
    }
}

/// `rule` with `expression` in the place of `self`.
fn applied(rule: &str, expression: &str) -> String {
    let expression = operand(expression);
    let pieces = rule.trim().split_inclusive(|c| !is_in_word(c));
    let replaced = |piece: &str| match piece.strip_prefix("self") {
        Some(rest) if !rest.starts_with(is_in_word) => format!("{expression}{rest}"),
        _ => piece.to_owned(),
    };
    pieces.map(replaced).collect()
}

/// In brackets, if it is an operation.
fn operand(expression: &str) -> String {
    let is_operation = |tree: Expr| match tree.kind {
        Kind::Call(call) => call.name.starts_with(['_', '!', '-', '@']),
        _ => false,
    };
    match syntax_tree(expression).is_some_and(is_operation) {
        true => format!("({})", expression.trim()),
        false => expression.trim().to_owned(),
    }
}

fn terms(rule: &str) -> Vec<Term> {
    parts(rule, &Schema::default(), &FieldPath::root())
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c))
}

fn is_number(node: &Schema) -> bool {
    matches!(Shape::of(node), Shape::Integer | Shape::Number)
}

/// By its bounds and its `format`.
fn range(node: &Schema) -> (f64, f64) {
    let (least, greatest) = integer_range(node.format.as_deref());
    let limit = |limit: &Option<Number>| limit.as_ref().and_then(Number::as_f64);
    (
        limit(&node.minimum).into_iter().fold(least, f64::max),
        limit(&node.maximum).into_iter().fold(greatest, f64::min),
    )
}

/// The version with the range of each integer's `format` as bounds, since typed clients need that.
pub fn bounded(version: &Version) -> Version {
    let mut version = version.clone();
    let mut bound = |node: &mut Schema| {
        let (least, greatest) = range(node);
        node.minimum = node.minimum.take().or(Number::from_f64(least));
        node.maximum = node.maximum.take().or(Number::from_f64(greatest));
    };
    version.root_mut().into_iter().for_each(|root| root.for_each_mut(&mut bound));
    version
}

/// Each value of an enum or a boolean, or both ends of a number's range.
fn samples_of(node: &Schema) -> Vec<Value> {
    match Shape::of(node) {
        _ if !node.enum_values.is_empty() => node.enum_values.clone(),
        Shape::Boolean => vec![false.into(), true.into()],
        _ => ends(node, LARGE),
    }
}

fn ends(node: &Schema, open: f64) -> Vec<Value> {
    let (least, greatest) = range(node);
    let inward = |is_exclusive: bool| f64::from(u8::from(is_exclusive));
    let ends = [least + inward(node.exclusive_minimum), greatest - inward(node.exclusive_maximum)];
    let closed = |end: f64| json_number(if end.is_finite() { end } else { open.copysign(end) });
    if is_number(node) { ends.map(closed).into() } else { Vec::new() }
}

/// Objects with each telling value of a field that a `convert` reads, or of a long enum.
pub fn extremes(field: &Field<'_>, objects: &[Value]) -> Vec<Value> {
    let is_telling = field.trail.is_computed() || field.schema.enum_values.len() > MOST_ENUM_VALUES;
    with_each(field, if is_telling { samples_of(field.schema) } else { Vec::new() }, objects)
}

/// Objects in which a number that a `convert` reads is far out, where its range lets it.
pub fn far_out(field: &Field<'_>, objects: &[Value]) -> Vec<Value> {
    with_each(
        field,
        if field.trail.is_computed() { ends(field.schema, HUGE) } else { Vec::new() },
        objects,
    )
}

fn with_each(field: &Field<'_>, values: Vec<Value>, objects: &[Value]) -> Vec<Value> {
    let with = |value: Value| {
        objects.iter().find_map(|object| {
            let (at, _) = field.path.select(object).into_iter().next()?;
            let mut object = object.clone();
            exact::get_mut(&mut object, at.segments())?.clone_from(&value);
            Some(object)
        })
    };
    values.into_iter().filter_map(with).collect()
}
