//! Findings as a reader wants them: each cause once, however many versions and places have it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::diff::rules::*;
use crate::finding::{Finding, Level};
use crate::path::{FieldPath, Segment};
use crate::wording::count;

/// From this many places on, a change is one entry with a count.
const REPEATS: usize = 4;

/// One change at one place, in all the versions that have it.
pub struct Spot<'a> {
    pub finding: &'a Finding,
    pub versions: Vec<&'a str>,
}

impl<'a> Spot<'a> {
    pub fn crd(&self) -> &'a str {
        self.finding.crd.as_deref().unwrap_or_default()
    }

    /// The field of the objects, as opposed to one of the CRD.
    pub fn field(&self) -> Option<&'a FieldPath> {
        self.finding.path.as_ref().filter(|path| !self.versions.is_empty() && !path.is_root())
    }

    /// The last key, with the `[]` and `*` after it.
    fn name(&self) -> &'a [Segment] {
        let segments = self.field().map_or(&[][..], FieldPath::segments);
        &segments[segments.iter().rposition(|step| matches!(step, Segment::Key(_))).unwrap_or(0)..]
    }
}

/// One change at many places.
pub struct Repeated<'a> {
    pub message: String,
    pub spots: Vec<Spot<'a>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// By CRD, then path.
    pub single: Vec<Spot<'a>>,
    /// The gravest first.
    pub repeated: Vec<Repeated<'a>>,
    /// All description changes, as one message.
    pub documented: Option<String>,
    /// Findings about objects, waivers, migrations and files.
    pub others: Vec<&'a Finding>,
}

pub fn is_change(finding: &Finding) -> bool {
    let others = [&OBJECT_NOW_REFUSED, &OBJECT_LOSES_DATA, &MIGRATION_SKIPS_PHASES, &WAIVER_UNUSED];
    RULES.iter().any(|rule| rule.id == finding.rule.id) && !others.contains(&finding.rule)
}

pub fn is_accepted(finding: &Finding) -> bool {
    finding.data.contains_key("waived") || finding.data.contains_key("settledBy")
}

impl<'a> Outline<'a> {
    pub fn new(findings: &'a [Finding], expand: bool) -> Self {
        let (changes, others): (Vec<_>, Vec<_>) = findings.iter().partition(|it| is_change(it));
        let (documented, mut changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|finding| finding.rule == &DESCRIPTION_CHANGED);
        let mut outline = Self { others, ..Self::default() };
        match documented.as_slice() {
            [] => {}
            [only] => changes.push(only),
            several => outline.documented = Some(documentation(several)),
        }
        let mut alike = BTreeMap::<_, Vec<Spot<'a>>>::new();
        for spot in spots(changes) {
            let Finding { level, rule, detail, .. } = spot.finding;
            alike
                .entry((Reverse(*level), rule.id, gist(spot.finding), detail))
                .or_default()
                .push(spot);
        }
        for ((.., message, _), spots) in alike {
            let (mut names, total) = (HashMap::<_, usize>::new(), spots.len());
            spots.iter().for_each(|spot| *names.entry(spot.name()).or_default() += 1);
            // That fields of different names were added is not one change.
            let name_matters =
                [&FIELD_ADDED, &FIELD_REMOVED, &FIELD_MOVED].contains(&spots[0].finding.rule);
            let is_repeated = |spot: &Spot<'_>| {
                !expand && (if name_matters { names[spot.name()] } else { total }) >= REPEATS
            };
            let (spots, single): (Vec<_>, Vec<_>) = spots.into_iter().partition(is_repeated);
            outline.single.extend(single);
            if !spots.is_empty() {
                outline.repeated.push(Repeated { message, spots });
            }
        }
        outline.single.sort_by_key(|spot| (spot.crd(), spot.versions.clone(), spot.field()));
        outline
    }
}

fn spots<'a>(changes: Vec<&'a Finding>) -> Vec<Spot<'a>> {
    let mut spots = BTreeMap::new();
    for finding in changes {
        let key = (&finding.crd, &finding.path, finding.level, &finding.message, &finding.detail);
        let spot = spots.entry(key).or_insert(Spot { finding, versions: Vec::new() });
        spot.versions.extend(finding.version.as_deref());
    }
    spots.into_values().collect()
}

/// The message without what depends on the place, which for a move is most of its target.
fn gist(finding: &Finding) -> String {
    let target = finding.data.get("to").and_then(Value::as_str);
    let ends = target.and_then(|to| Some((finding.path.as_ref()?, to.parse::<FieldPath>().ok()?)));
    let Some((from, to)) = ends else { return finding.message.clone() };
    let shared = from.segments().iter().zip(to.segments()).take_while(|(a, b)| a == b).count();
    let rest = |path: &FieldPath| FieldPath::from(&path.segments()[shared..]);
    finding.message.replacen(
        &format!("to `{to}`"),
        &format!("from `…{}` to `…{}`", rest(from), rest(&to)),
        1,
    )
}

fn documentation(findings: &[&Finding]) -> String {
    let paths = findings.iter().flat_map(|finding| {
        let paths = finding.data.get("paths").and_then(Value::as_array).into_iter().flatten();
        paths.map(|path| (&finding.crd, path.as_str()))
    });
    let crds: BTreeSet<_> = findings.iter().map(|finding| &finding.crd).collect();
    let descriptions = count(paths.collect::<BTreeSet<_>>().len(), "description");
    format!(
        "{descriptions} changed in {}: only readers of the docs notice",
        count(crds.len(), "CRD")
    )
}

impl Repeated<'_> {
    pub fn first(&self) -> &Finding {
        self.spots[0].finding
    }

    pub fn level(&self) -> Level {
        self.first().level
    }

    /// "40 places in 3 CRDs".
    pub fn extent(&self) -> String {
        format!(
            "{} in {}",
            count(self.spots.len(), "place"),
            crds(&self.spots.iter().collect::<Vec<_>>(), 1)
        )
    }

    /// Where it is, as a path or pattern with a remark: fields of one name by the end that their
    /// paths share, and the rest by parent.
    pub fn places(&self) -> Vec<(String, String)> {
        let mut by_name = BTreeMap::<_, Vec<&Spot<'_>>>::new();
        self.spots.iter().for_each(|spot| by_name.entry(spot.name()).or_default().push(spot));
        let is_one_crd = self.spots.iter().all(|spot| spot.crd() == self.spots[0].crd());
        let remark = |spots: &[&Spot<'_>]| {
            if is_one_crd { String::new() } else { format!("in {}", crds(spots, 3)) }
        };
        let mut places = Vec::new();
        let mut by_parent = BTreeMap::<_, (Vec<String>, &Spot<'_>)>::new();
        for (name, spots) in by_name {
            match (spots.as_slice(), spots[0].field()) {
                (_, None) => places
                    .extend(spots.iter().map(|it| (it.crd().to_owned(), it.versions.join(", ")))),
                ([only], Some(path)) => {
                    let parent = &path.segments()[..path.segments().len() - name.len()];
                    let names =
                        &mut by_parent.entry((only.crd(), parent)).or_insert((Vec::new(), only)).0;
                    names.push(FieldPath::from(name).to_string());
                }
                (_, Some(_)) => {
                    let remark = format!("×{} {}", spots.len(), remark(&spots));
                    places.push((shared_ends(&spots), remark.trim_end().to_owned()));
                }
            }
        }
        for ((_, parent), (names, spot)) in by_parent {
            let path = match (names.as_slice(), spot.field()) {
                ([_], Some(path)) => path.to_string(),
                _ if parent.is_empty() => names.join(", "),
                _ => format!("{}.{{{}}}", FieldPath::from(parent), names.join(", ")),
            };
            places.push((path, remark(&[spot])));
        }
        places
    }
}

/// The CRDs by their plurals if there are at most `most`, or else by number.
fn crds(spots: &[&Spot<'_>], most: usize) -> String {
    let names: BTreeSet<_> = spots.iter().map(|spot| spot.crd()).collect();
    match names.len() {
        1 if most == 1 => names.into_iter().collect(),
        few if few <= most => {
            names.iter().filter_map(|name| name.split('.').next()).collect::<Vec<_>>().join(", ")
        }
        many => count(many, "CRD"),
    }
}

/// `spec.….valueFrom.fileKeyRef`: how all the paths start and end.
fn shared_ends(spots: &[&Spot<'_>]) -> String {
    let paths: Vec<_> =
        spots.iter().filter_map(|spot| spot.field()).map(FieldPath::segments).collect();
    let first = paths[0];
    if paths.iter().all(|path| *path == first) {
        return FieldPath::from(first).to_string();
    }
    let shortest = paths.iter().map(|path| path.len()).min().unwrap_or(0);
    let ends_alike =
        |length: &usize| paths.iter().all(|path| path.ends_with(&first[first.len() - length..]));
    let end = (1..=shortest).take_while(ends_alike).count();
    let start = (1..=shortest - end)
        .take_while(|length| paths.iter().all(|path| path.starts_with(&first[..*length])))
        .count();
    let tail: FieldPath = first[first.len() - end..]
        .iter()
        .skip_while(|step| !matches!(step, Segment::Key(_)))
        .cloned()
        .collect();
    let head =
        if start == 0 { String::new() } else { FieldPath::from(&first[..start]).to_string() };
    format!("{head}…{tail}")
}

/// A witness on one line, without the keys that only say what kind of object it is.
pub fn witness_line(finding: &Finding) -> Option<String> {
    let brief = |object: &Value| {
        let mut object = object.as_object().cloned().unwrap_or_default();
        object.retain(|key, value| match key.as_str() {
            "apiVersion" | "kind" => false,
            "metadata" => *value != serde_json::json!({"name": "example"}),
            _ => true,
        });
        Value::Object(object).to_string()
    };
    finding.path.as_ref()?;
    match finding.data.get("witnessUpdate") {
        Some(update) => {
            Some(format!("{} updated to {}", brief(&update["from"]), brief(&update["to"])))
        }
        None => finding.data.get("witness").map(brief),
    }
}
