//! The proof that a kind's migrations carry every field between its versions.

mod computed;
mod conditions;
mod limits;
mod trial;

use std::collections::BTreeSet;

use crdsmith_core::apiserver::validate::rules::{FIELD_MISSING, FIELD_UNKNOWN};
use crdsmith_core::apiserver::validate::{Validator, decode, is_resource_key};
use crdsmith_core::conversion::Converter;
use crdsmith_core::conversion::layout::{Field, Leg};
use crdsmith_core::conversion::rules::CONVERSION_INCOMPLETE;
use crdsmith_core::finding::{Finding, has_errors};
use crdsmith_core::json::{Lists, differences};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Effect;
use crdsmith_core::model::{Crd, Schema, Version};
use crdsmith_core::path::{FieldPath, Segment};
use rayon::prelude::*;
use serde_json::Value;

use self::computed::{Computed, Remedy};
use self::conditions::{Conditions, is_required};
use self::limits::SAME_LIMITS;
pub use self::trial::{Break, Trial};
use crate::part::Part;
use crate::witness::fill;

/// Down to which depth an object is tried without its optional fields.
const MOST_THINNED: usize = 12;

const NO_RULE: &str = "no rule can check this step, so give both versions the field with one type, \
                       or accept the finding under `lint.overrides`";

/// Each field that is lost, missing, invalid or changed, or that no conversion can keep safe.
/// `plain` has the CRDs from before their open migrations were laid over them.
pub fn prove(converter: &Converter, plain: &[Crd], kube: KubeVersion) -> Vec<Finding> {
    let mut findings: Vec<_> = converter.hazards().iter().map(|it| it.finding.clone()).collect();
    for (crd, version) in converter.unjoined() {
        let message = format!("no migration joins {} to the storage version", version.name);
        let finding = Finding::new(&CONVERSION_INCOMPLETE, message).crd(crd.name());
        let help = "list one, with `steps: []` if the versions are alike";
        findings.push(finding.version(&version.name).help(help));
    }
    let legs = converter.legs();
    findings
        .par_extend(legs.par_iter().flat_map_iter(|leg| Proof { converter, leg }.run(plain, kube)));
    let mut places = BTreeSet::new();
    findings.retain(|it| places.insert((it.crd.clone(), it.version.clone(), it.path.clone())));
    findings
}

struct Proof<'a> {
    converter: &'a Converter,
    leg: &'a Leg<'a>,
}

impl Proof<'_> {
    fn run(&self, plain: &[Crd], kube: KubeVersion) -> Vec<Finding> {
        let Leg { crd, from, to, way, .. } = self.leg;
        let Some(root) = from.root() else { return Vec::new() };
        let fields = self.leg.fields();
        let plain = plain.iter().find(|it| it.name() == crd.name()).unwrap_or(crd);
        let ends = [from, to].map(|version| plain.version(&version.name)?.root());
        let ends = ends[0].zip(ends[1]).filter(|_| from.served);
        let conditions = ends.map(|ends| Conditions::new(self.leg, &fields, ends.into()));
        let of_field = |field| {
            let stricter = || self.stricter(field, conditions.as_ref()?);
            self.lost(field).or_else(stricter).or_else(|| self.in_metadata(field))
        };
        let mut findings: Vec<_> = fields.iter().filter_map(of_field).collect();
        findings.extend(conditions.iter().flat_map(|conditions| self.unheld(conditions)));

        let [source, judge] = [*from, &computed::bounded(to)]
            .map(|version| Validator::of_version(crd, version, kube));
        let trial = Trial { way, from: root, judge: &judge };
        let mut objects = fill::objects(crd, from, kube);
        let fullest = objects.iter().max_by_key(|object| object.to_string().len());
        let thin = fullest.map(|fullest| thinned(fullest, root)).unwrap_or_default();
        let is_valid = |object: &Value| !has_errors(&source.judge(object, None).findings);
        let breaks_of = |vary: fn(&Field<'_>, &[Value]) -> Vec<Value>| {
            let varied = fields.iter().flat_map(|field| vary(field, &objects)).filter(is_valid);
            Vec::from_iter(varied.flat_map(|object| trial.breaks(&object)))
        };
        let (mut at_the_ends, far_out) =
            (breaks_of(computed::extremes), breaks_of(computed::far_out));
        let is_of_a_keyword =
            |it: &Break| it.rule.is_some_and(|rule| rule.id.starts_with("value-"));
        at_the_ends.extend(far_out.into_iter().filter(is_of_a_keyword));
        objects.extend(thin.into_iter().filter(is_valid));
        for object in &objects {
            let breaks = trial.breaks(object).into_iter();
            findings.extend(breaks.filter_map(|found| self.broken(found, &fields)));
            findings.extend(self.changed(object, &trial.made_up(object)));
        }
        findings.extend(at_the_ends.into_iter().filter_map(|found| self.broken(found, &fields)));
        findings
    }

    /// A field that only the newer version has is no loss: the annotation keeps it.
    fn lost(&self, field: &Field<'_>) -> Option<Finding> {
        let (Field { path, trail, .. }, Leg { from, to, is_forward, .. }) = (field, self.leg);
        if field.is_carried || trail.may_drop || !is_forward {
            return None;
        }
        let message = match trail.to.as_ref().filter(|place| *place != path) {
            Some(place) => format!("the steps take {path} to {place}, which {} lacks", to.name),
            None => format!("{} lacks {path} of {}, and no step carries it", to.name, from.name),
        };
        let help = "add or correct a `move` or `convert` step, or add a `remove` if it may be lost";
        Some(self.finding(from, path, message, help))
    }

    /// The server checks a write only against the version that it names.
    fn stricter(&self, field: &Field<'_>, conditions: &Conditions<'_>) -> Option<Finding> {
        let (Leg { from, to, way, is_forward, .. }, path) = (self.leg, &field.path);
        let (place, root) = (field.trail.to.as_ref()?, to.root()?);
        let (other, (from, name)) = (root.at(place)?, (&from.name, &to.name));
        if !field.trail.is_computed() {
            let gained = limits::gained(field, other, way).map(|what| (what, SAME_LIMITS));
            let (what, help) = gained.or_else(|| limits::of_container(field, other, self.leg))?;
            let message = format!("{from} allows values of {path} that {name} does not: {what}");
            return Some(self.finding(to, place, message, help));
        }
        let has_default = other.default.is_some()
            || (*is_forward
                && field.trail.changed_by.iter().any(|it| it.effect() == Effect::SetsField));
        let must_arrive = (is_required(root, place) && !has_default)
            || conditions.read(place)
            || (!field.trail.is_cut && self.leg.unkeyed_list(path).is_some());
        let remedy = Computed { field, other, is_forward: *is_forward, must_arrive }.remedy()?;
        let help = match remedy {
            Remedy::AddRule(rule) => format!("give {path} of {from} the CEL rule `{rule}`"),
            Remedy::None => NO_RULE.to_owned(),
        };
        let message = format!(
            "nothing makes sure that a `convert` gives each {path} of {from} a valid form in {name}"
        );
        Some(self.finding(to, place, message, &help))
    }

    fn unheld(&self, conditions: &Conditions<'_>) -> Vec<Finding> {
        let Leg { crd, from, to, .. } = self.leg;
        let hazards = self.converter.hazards().iter().map(|hazard| &hazard.finding);
        let hazards = hazards.filter(|it| it.crd.as_deref() == Some(crd.name()));
        let reported: Vec<_> = hazards
            .filter(|it| it.version.as_ref() == Some(&to.name))
            .flat_map(|it| &it.path)
            .collect();
        let is_reported = |path| reported.iter().any(|own| own.covers(path));
        let open =
            conditions.wanted.iter().filter(|it| !it.reads.iter().any(|it| is_reported(&it.path)));
        let findings = open.filter_map(|condition| {
            let ((fault, help), name) = (conditions.fault(condition)?, &condition.name);
            let message =
                format!("a write in {} can break {name} of {}: {fault}", from.name, to.name);
            Some(self.finding(to, &condition.path, message, help))
        });
        findings.collect()
    }

    /// No schema describes a label or an annotation, so the leg back has no field for it.
    fn in_metadata(&self, field: &Field<'_>) -> Option<Finding> {
        let Leg { from, to, way, is_forward, .. } = self.leg;
        let place = field.trail.to.as_ref().filter(|_| to.served)?;
        let schema = limits::of_metadata(place, field.trail.is_computed())?;
        let back = way.reversed();
        let trail = Some(back.follow(place)).filter(|it| it.to.as_ref() == Some(&field.path))?;
        let entry = Field { path: place.clone(), schema: &schema, trail, is_carried: true };
        let (other, is_forward) = (field.schema, !is_forward);
        let parsed = Computed { field: &entry, other, is_forward, must_arrive: false }.remedy();
        let what = (parsed.map(|_| "any text, which a `convert` reads".to_owned()))
            .or_else(|| limits::gained(&entry, other, &back))?;
        let message =
            format!("{} allows values of {place} that {} does not: {what}", to.name, from.name);
        let help = "a label or an annotation takes no limits, so give both versions the field";
        Some(self.finding(from, &field.path, message, help))
    }

    fn broken(&self, found: Break, fields: &[Field<'_>]) -> Option<Finding> {
        let (Leg { from, to, is_forward, .. }, path) = (self.leg, found.path.generalized());
        let Some(rule) = found.rule else {
            let help = "correct the step, or let the schema refuse such a value";
            return Some(self.finding(from, &path, found.message, help));
        };
        let mut uncarried = fields.iter().filter(|it| !it.is_carried).flat_map(|it| &it.trail.to);
        let is_judged = !is_forward || uncarried.any(|it| it.covers(&path) || path.covers(it));
        let help = match rule {
            _ if rule == &FIELD_UNKNOWN && is_judged => return None,
            _ if rule == &FIELD_UNKNOWN => "correct the step that leaves a value there",
            _ if rule == &FIELD_MISSING && *is_forward => {
                "add a step that sets it, such as `move` or `default`, or require it in both \
                 versions or in neither"
            }
            _ if rule == &FIELD_MISSING => "make it optional, or give both versions the field",
            _ => SAME_LIMITS,
        };
        let message =
            format!("an object of {} fails at {path} as {}: {}", from.name, to.name, found.message);
        Some(self.finding(to, &path, message, help))
    }

    /// Takes the object there and back as the webhook does, and lets the server fill in defaults.
    fn changed(&self, object: &Value, made_up: &[FieldPath]) -> Vec<Finding> {
        let Leg { crd, from, to, way, .. } = self.leg;
        let help = "correct the steps, so that each value comes back as it was";
        let is_made_up = |path: &FieldPath| made_up.iter().any(|own| own.covers(path));
        let Ok(there) = way.apply(object) else { return Vec::new() };
        let back = way.reversed();
        let conflicts = back.apply(&there.object).map_or_else(|it| vec![it], |it| it.conflicts);
        let mut findings = Vec::new();
        for conflict in conflicts {
            let path = back.follow(&conflict.path.generalized()).to.unwrap_or(conflict.path);
            if !is_made_up(&path) {
                let message =
                    format!("{path} does not come back from {}: {}", to.name, conflict.message);
                findings.push(self.finding(from, &path, message, help));
            }
        }
        let convert = |object, version: &Version| {
            self.converter.convert(object, &format!("{}/{}", crd.spec.group, version.name))
        };
        let returned = convert(object.clone(), to).and_then(|mut there| {
            to.root().into_iter().for_each(|root| drop(decode(&mut there, root)));
            convert(there, from)
        });
        let returned = match returned {
            Ok(returned) => returned,
            // Each of these has been judged on its own.
            Err(_) if !there.conflicts.is_empty() || !findings.is_empty() => return findings,
            Err(error) => {
                let path = there.unconvertible.first().map(FieldPath::generalized);
                return vec![self.finding(
                    from,
                    &path.unwrap_or_default(),
                    error.to_string(),
                    help,
                )];
            }
        };
        for difference in differences(object, &returned, Lists::ByIndex) {
            let path = difference.path.generalized();
            let trail = way.follow(&path);
            // Nothing keeps a status, so any write in the other version would change this one.
            let is_stored_status =
                from.storage && from.has_status_subresource() && Part::of(&path) == Part::Status;
            let is_allowed = trail.may_drop
                || trail.changed_by.iter().any(|step| match step.effect() {
                    Effect::Reshapes(_) => true,
                    Effect::Replaces(_) if is_stored_status => false,
                    _ => step.loss().is_some(),
                });
            let has_value = |it: &Value| it.as_object().is_none_or(|fields| !fields.is_empty());
            // A parent that is gone is judged by its fields, in the layout.
            let is_leaf_or_changed =
                difference.new.is_some() || !difference.old.is_some_and(Value::is_object);
            if difference.old.is_some_and(has_value)
                && is_leaf_or_changed
                && !is_allowed
                && !is_made_up(&path)
            {
                let message = format!("{path} changes on its way to {} and back", to.name);
                findings.push(self.finding(from, &path, message, help));
            }
        }
        findings
    }

    fn finding(&self, version: &Version, path: &FieldPath, message: String, help: &str) -> Finding {
        let finding = Finding::new(&CONVERSION_INCOMPLETE, message).crd(self.leg.crd.name());
        finding.version(&version.name).path(path.clone()).help(help)
    }
}

/// The object without its optional scalars, cut off at each depth. A field that only the other
/// version requires is missing from one of them.
fn thinned(object: &Value, root: &Schema) -> Vec<Value> {
    let mut all: Vec<Value> = Vec::new();
    for depth in 1..=MOST_THINNED {
        let mut thin = object.clone();
        thin_out(&mut thin, root, depth);
        if all.last() != Some(&thin) {
            all.push(thin);
        }
    }
    all
}

fn thin_out(value: &mut Value, schema: &Schema, depth: usize) {
    match (value, schema.item_schema()) {
        (Value::Object(fields), _) => fields.retain(|key, value| {
            let child = schema.child(&Segment::key(key)).filter(|_| !is_resource_key(key));
            let Some(child) = child else { return true };
            thin_out(value, child, depth.saturating_sub(1));
            schema.requires(key) || (depth > 0 && (value.is_object() || value.is_array()))
        }),
        (Value::Array(items), Some(item)) => {
            items.iter_mut().for_each(|it| thin_out(it, item, depth))
        }
        _ => {}
    }
}
