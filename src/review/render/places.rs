//! The places of a repeated change, in a few lines.

use std::collections::{BTreeMap, BTreeSet};

use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::wording::count;

use super::outline::{Cause, Group, Occurrence, Outline};

/// Up to this many places are each named in full.
const FEW: usize = 3;

impl Outline<'_> {
    /// "40 places in 3 CRDs", and what happened there, for an update of Kubernetes' types.
    pub fn update_headline(&self) -> (String, String) {
        let all: Vec<_> = self.update.iter().flat_map(|cause| &cause.occurrences).collect();
        let parts = Group::ALL.into_iter().filter_map(|group| {
            let parts = self.update.iter().filter(|cause| cause.group() == group).count();
            (parts > 0).then(|| format!("{parts} {}", group.word()))
        });
        let parts: Vec<_> = parts.collect();
        (extent(&all), format!("embedded Kubernetes types were updated: {}", parts.join(", ")))
    }
}

fn extent(occurrences: &[&Occurrence<'_>]) -> String {
    format!("{} in {}", count(occurrences.len(), "place"), crds(occurrences, 1))
}

impl Cause<'_> {
    /// "40 places in 3 CRDs".
    pub fn extent(&self) -> String {
        extent(&self.occurrences.iter().collect::<Vec<_>>())
    }

    /// "PodSpec.hostUsers", for a part of an update of Kubernetes' types.
    pub fn kubernetes_field(&self) -> String {
        let field = self.first().kubernetes_field.as_ref();
        field.map(|field| format!("{}.{}", field.type_name, field.path)).unwrap_or_default()
    }

    /// The path, or how all the paths start and end, or else the first few names.
    pub fn shared_path(&self) -> Option<String> {
        let all: Vec<_> = self.occurrences.iter().collect();
        if all.iter().any(|one| one.field().is_none()) {
            return None;
        }
        let names: BTreeSet<_> =
            all.iter().map(|one| FieldPath::from(one.name()).to_string()).collect();
        let shown = names.iter().take(FEW).cloned().collect::<Vec<_>>().join(", ");
        Some(match names.len() {
            1 => shared_ends(&all),
            ..=FEW => shown,
            many => format!("{shown} and {} more", many - FEW),
        })
    }

    /// Where it is, as a path or pattern with a remark: fields of one name by the end that their
    /// paths share, and the rest by parent.
    pub fn places(&self) -> Vec<(String, String)> {
        let mut by_name = BTreeMap::<_, Vec<&Occurrence<'_>>>::new();
        self.occurrences.iter().for_each(|one| by_name.entry(one.name()).or_default().push(one));
        let is_one_crd = self.occurrences.iter().all(|one| one.crd() == self.occurrences[0].crd());
        let remark = |occurrences: &[&Occurrence<'_>]| {
            if is_one_crd { String::new() } else { format!("in {}", crds(occurrences, 3)) }
        };
        let mut places = Vec::new();
        let mut by_parent = BTreeMap::<_, (Vec<String>, &Occurrence<'_>)>::new();
        for (name, occurrences) in by_name {
            match (occurrences.as_slice(), occurrences[0].field()) {
                (_, None) => {
                    let name = |one: &&Occurrence<'_>| {
                        [vec![plural(one.crd())], one.versions()].concat().join(" ")
                    };
                    places.push((
                        occurrences.iter().map(name).collect::<Vec<_>>().join(", "),
                        String::new(),
                    ));
                }
                ([only], Some(path)) => {
                    let parent = &path.segments()[..path.segments().len() - name.len()];
                    let names =
                        &mut by_parent.entry((only.crd(), parent)).or_insert((Vec::new(), only)).0;
                    names.push(FieldPath::from(name).to_string());
                }
                (several, Some(_))
                    if self.occurrences.len() <= FEW
                        && several.iter().any(|it| it.field() != several[0].field()) =>
                {
                    let place =
                        |one: &&Occurrence<'_>| Some((one.field()?.to_string(), remark(&[one])));
                    places.extend(several.iter().filter_map(place));
                }
                (_, Some(_)) => {
                    let remark = format!("×{} {}", occurrences.len(), remark(&occurrences));
                    places.push((shared_ends(&occurrences), remark.trim_end().to_owned()));
                }
            }
        }
        for ((_, parent), (names, one)) in by_parent {
            let path = match (names.as_slice(), one.field()) {
                ([_], Some(path)) => path.to_string(),
                _ if parent.is_empty() => names.join(", "),
                _ => format!("{}.{{{}}}", FieldPath::from(parent), names.join(", ")),
            };
            places.push((path, remark(&[one])));
        }
        places
    }
}

fn plural(crd: &str) -> &str {
    crd.split_once('.').map_or(crd, |(plural, _)| plural)
}

/// The CRDs by their plurals if there are at most `most`, or else by number.
fn crds(occurrences: &[&Occurrence<'_>], most: usize) -> String {
    let names: BTreeSet<_> = occurrences.iter().map(|one| one.crd()).collect();
    match names.len() {
        1 if most == 1 => names.into_iter().collect(),
        few if few <= most => names.iter().map(|name| plural(name)).collect::<Vec<_>>().join(", "),
        many => count(many, "CRD"),
    }
}

/// `spec.….valueFrom.fileKeyRef`: how all the paths start and end.
fn shared_ends(occurrences: &[&Occurrence<'_>]) -> String {
    let paths: Vec<_> =
        occurrences.iter().filter_map(|one| one.field()).map(FieldPath::segments).collect();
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
