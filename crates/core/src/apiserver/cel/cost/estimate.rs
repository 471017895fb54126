//! The worst-case cost of an expression, by the server's arithmetic.

use super::calls::{self, Argument, Size};
use super::route::{Route, Routes, Step};
use super::{NEW_LIST, NEW_MAP, Price};
use crate::apiserver::cel::library::since;
use crate::apiserver::cel::shape::{Form, REQUEST_BYTES, Shape};
use crate::apiserver::cel::tree::{Access, Call, Expr, Kind, Loop};
use crate::apiserver::cel::types::{Generic, Type};
use crate::kube_version::KubeVersion;

/// The first release that follows sizes through `dyn()`, optionals, literals and loops.
const TRACKS_SIZES_SINCE: u32 = 33;
/// The first that heeds the `maxLength` of an integer-or-string.
const BOUNDS_INT_OR_STRING_SINCE: u32 = 34;

pub fn estimate(expr: &Expr, root: &Shape, version: KubeVersion) -> u64 {
    Estimator::new(root, version, &|shape| shape.max_size).visit(expr).cost
}

/// The lists, maps and strings on whose size the estimate depends. `None` if the expression is
/// too costly whatever their sizes, because it uses a size that the server cannot derive.
pub fn cost_drivers<'a>(
    expr: &'a Expr,
    root: &'a Shape,
    version: KubeVersion,
) -> Option<Vec<&'a Shape>> {
    const MOST: usize = 64;
    const HOPELESS: u64 = 1 << 58;
    let run = |size: &dyn Fn(&Shape) -> u64| {
        let mut estimator = Estimator::new(root, version, size);
        (estimator.visit(expr).cost, estimator.consulted)
    };
    if run(&|shape| shape.max_size.min(1)).0 > HOPELESS {
        return None;
    }
    let usual = |shape: &Shape| if shape.max_size == 0 { 0 } else { 100 };
    let (baseline, mut consulted) = run(&usual);
    consulted.truncate(MOST);
    consulted.retain(|shrunk| {
        run(&|shape| if shape == *shrunk { 1 } else { usual(shape) }).0 < baseline
    });
    Some(consulted)
}

/// The sizes inside a list or map that the rule builds.
#[derive(Clone, Copy)]
struct Contents {
    is_list: bool,
    keys: Size,
    values: Size,
}

impl Contents {
    fn union(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (a, b) = (a?, b?);
        Some(Self { keys: a.keys.union(b.keys), values: a.values.union(b.values), ..a })
    }
}

/// What is known of an expression.
#[derive(Clone, Copy, Default)]
struct Facts {
    cost: u64,
    size: Option<Size>,
    /// For a variable: the size to assume if neither its route nor its type gives one.
    last_resort: Option<Size>,
    contents: Option<Contents>,
    route: Route,
    /// For a loop variable before 1.33: the step from its range's `route`, taken at each use.
    step: Option<Step<'static>>,
}

struct Estimator<'a, 's> {
    root: &'a Shape,
    version: KubeVersion,
    tracks_sizes: bool,
    size_of: &'s dyn Fn(&Shape) -> u64,
    routes: Routes<'a>,
    /// By slot, after `self` and `oldSelf`.
    locals: Vec<Facts>,
    consulted: Vec<&'a Shape>,
}

fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

impl<'a, 's> Estimator<'a, 's> {
    fn new(root: &'a Shape, version: KubeVersion, size_of: &'s dyn Fn(&Shape) -> u64) -> Self {
        let tracks_sizes = version.at_least(TRACKS_SIZES_SINCE);
        let (routes, locals, consulted) = Default::default();
        Self { root, version, tracks_sizes, size_of, routes, locals, consulted }
    }

    fn measure(&mut self, shape: &'a Shape) -> Size {
        if matches!(shape.form, Form::IntOrString)
            && !self.version.at_least(BOUNDS_INT_OR_STRING_SINCE)
        {
            return Size::up_to(REQUEST_BYTES - 2);
        }
        if shape.bound_keyword().is_some() && !self.consulted.contains(&shape) {
            self.consulted.push(shape);
        }
        Size::up_to((self.size_of)(shape))
    }

    fn size(&mut self, facts: &Facts, ty: &Type) -> Option<Size> {
        let is_scalar =
            ty.is_scalar() && (self.tracks_sizes || ty.inside(Generic::Optional).is_none());
        (facts.size)
            .or_else(|| self.routes.follow(facts.route, self.root).map(|shape| self.measure(shape)))
            .or_else(|| is_scalar.then_some(Size::exactly(1)))
            .or(facts.last_resort)
    }

    /// Visits an expression and takes its size at once, before anything can disturb its route.
    fn sized(&mut self, expr: &'a Expr) -> Facts {
        let facts = self.visit(expr);
        Facts { size: self.size(&facts, &expr.ty), ..facts }
    }

    fn visit(&mut self, expr: &'a Expr) -> Facts {
        match &expr.kind {
            Kind::Constant(value) => Facts {
                size: Some(Size::exactly(value.size().unwrap_or(1) as u64)),
                ..Facts::default()
            },
            Kind::Variable { slot: slot @ 2.., .. } => {
                let mut facts = Facts { cost: 1, ..self.locals[slot - 2] };
                if let Some(step) = facts.step.take() {
                    facts.route = self.routes.extend(facts.route, step);
                }
                facts
            }
            Kind::Variable { .. } | Kind::TypeName(_) => {
                let route = self.routes.extend(Route::default(), Step::Field("self"));
                Facts { cost: 1, route, ..Facts::default() }
            }
            Kind::Select(operand, field, access) => {
                let Facts { cost, route, .. } = self.visit(operand);
                let (own, route) = match access {
                    Access::Presence => (false, Route::default()),
                    Access::Optional => (true, Route::default()),
                    Access::Required => (
                        matches!(operand.ty, Type::Object(_) | Type::Generic(Generic::Map, _)),
                        self.routes.extend(route, Step::Field(&field.name)),
                    ),
                };
                Facts { cost: sum([cost, own.into()]), route, ..Facts::default() }
            }
            Kind::Call(call) => self.call(call),
            Kind::List(items) => self.literal(true, items.iter().map(|item| (None, &item.value))),
            Kind::Map(entries) => {
                self.literal(false, entries.iter().map(|(key, entry)| (Some(key), &entry.value)))
            }
            Kind::Loop(body) if self.tracks_sizes => self.visit_loop(body),
            Kind::Loop(body) => self.visit_untracked_loop(body),
        }
    }

    fn literal(
        &mut self,
        is_list: bool,
        entries: impl ExactSizeIterator<Item = (Option<&'a Expr>, &'a Expr)>,
    ) -> Facts {
        let size = Some(Size::exactly(entries.len() as u64));
        let (mut cost, mut contents) = (if is_list { NEW_LIST } else { NEW_MAP }, None);
        for (key, value) in entries {
            let [keys, values] = [key, Some(value)].map(|part| {
                let Some(part) = part else { return Size::exactly(1) };
                let facts = self.sized(part);
                cost = sum([cost, facts.cost]);
                facts.size.unwrap_or(Size::UNKNOWN)
            });
            let entry = Some(Contents { is_list, keys, values });
            contents = Contents::union(contents, entry).or(entry);
        }
        let (keys, values) = (Size::exactly(is_list.into()), Size::exactly(0));
        Facts {
            cost,
            size,
            contents: contents
                .or(Some(Contents { is_list, keys, values }))
                .filter(|_| self.tracks_sizes),
            ..Facts::default()
        }
    }

    fn call(&mut self, call: &'a Call) -> Facts {
        let (receiver, rest) = call.args.split_at(call.is_method.into());
        let visit = if self.tracks_sizes { Self::sized } else { Self::visit };
        let mut args: Vec<_> = rest.iter().chain(receiver).map(|arg| visit(self, arg)).collect();
        args.rotate_right(receiver.len());
        if !self.tracks_sizes {
            for (arg, expr) in args.iter_mut().zip(&call.args) {
                arg.size = self.size(arg, &expr.ty);
            }
        }
        let mut facts = Facts::default();
        let mut own_cost = 0;
        let mut args_cost = sum(args.iter().map(|arg| arg.cost));
        for price in call.overloads.iter().map(|overload| overload.function.price) {
            let price = match price {
                Price::GlobalMatches if !self.version.at_least(since::CORRECTIONS) => Price::Unit,
                price => price,
            };
            let items = args
                .first()
                .filter(|_| matches!(price, Price::Scan | Price::Includes | Price::Join));
            let item_size = items
                .and_then(|list| self.routes.follow(list.route, self.root)?.element())
                .map(|item| self.measure(item));
            let arguments: Vec<_> = (call.args.iter().zip(&args))
                .map(|(expr, arg)| Argument { expr, size: arg.size })
                .collect();
            let (cost, size) = calls::estimate(price, &arguments, item_size);
            own_cost = own_cost.max(cost);
            facts.size =
                size.map(|size| facts.size.map_or(size, |other| other.union(size))).or(facts.size);
            match price {
                Price::Index => {
                    facts.size = args[0].contents.map(|contents| contents.values);
                    facts.route = self.routes.extend(args[0].route, Step::Element);
                }
                Price::Conditional => {
                    args_cost = sum([args[0].cost, args[1].cost.max(args[2].cost)]);
                    facts.contents = Contents::union(args[1].contents, args[2].contents);
                }
                Price::JoinLists | Price::JoinText => {
                    facts.contents = Contents::union(args[0].contents, args[1].contents);
                }
                Price::Dyn if !self.tracks_sizes => facts.size = None,
                Price::Dyn => facts.contents = args[0].contents,
                _ => {}
            }
        }
        Facts { cost: sum([own_cost, args_cost]), ..facts }
    }

    fn visit_untracked_loop(&mut self, body: &'a Loop) -> Facts {
        let (range, start) = (self.visit(&body.range), self.visit(&body.start));
        let outer = self.locals.len();
        self.locals.push(Facts::default());
        if body.variables.is_empty() {
            // A bound name starts a route of its own, so it is taken for `self`.
            self.locals[outer].step = Some(Step::Field("self"));
            let cost = sum([range.cost, start.cost, self.visit(&body.result).cost]);
            self.locals.truncate(outer);
            return Facts { cost, size: Some(Size::exactly(0)), ..Facts::default() };
        }
        let variable = match body.range.ty {
            Type::Generic(Generic::List, _) => {
                Facts { step: Some(Step::Element), route: range.route, ..Facts::default() }
            }
            Type::Generic(Generic::Map, _) => {
                Facts { step: Some(Step::Key), route: range.route, ..Facts::default() }
            }
            _ => Facts::default(),
        };
        self.locals.extend(body.variables.iter().map(|_| variable));
        let round = sum([self.visit(&body.condition).cost, self.visit(&body.step).cost]);
        let result = self.visit(&body.result);
        self.locals.truncate(outer);
        let rounds = self.size(&range, &body.range.ty).unwrap_or(Size::UNKNOWN);
        let cost = sum([range.cost, start.cost, result.cost, rounds.max.saturating_mul(round)]);
        Facts { cost, size: Some(rounds), ..Facts::default() }
    }

    fn visit_loop(&mut self, body: &'a Loop) -> Facts {
        let range = self.visit(&body.range);
        let start = self.sized(&body.start);
        let outer = self.locals.len();
        self.locals.push(Facts { size: None, last_resort: start.size, ..start });
        if body.variables.is_empty() {
            let result = self.sized(&body.result);
            self.locals.truncate(outer);
            let cost = sum([range.cost, start.cost, result.cost]);
            return Facts {
                cost,
                size: result.size,
                contents: result.contents,
                ..Facts::default()
            };
        }
        let is_list = (range.contents)
            .map_or(body.range.ty.inside(Generic::List).is_some(), |contents| contents.is_list);
        let key = (if is_list { Step::Index } else { Step::Key }, range.contents.map(|c| c.keys));
        let value = (Step::Element, range.contents.map(|contents| contents.values));
        let variables = match body.variables.len() {
            1 if is_list => vec![value],
            1 => vec![key],
            _ => vec![key, value],
        };
        for (step, last_resort) in variables {
            let route = self.routes.extend(range.route, step);
            self.locals.push(Facts { route, last_resort, ..Facts::default() });
        }
        let (condition, step) = (self.visit(&body.condition), self.visit(&body.step));
        self.locals.truncate(outer + 1);
        let result = self.visit(&body.result);
        self.locals.truncate(outer);
        let rounds = self.size(&range, &body.range.ty).unwrap_or(Size::UNKNOWN);
        let looping = rounds.max.saturating_mul(sum([condition.cost, step.cost]));
        let cost = sum([range.cost, start.cost, result.cost, looping]);
        match body.start.kind {
            Kind::Constant(_) => Facts { cost, size: start.size, ..Facts::default() },
            _ => Facts { cost, size: Some(rounds), contents: step.contents, ..Facts::default() },
        }
    }
}
