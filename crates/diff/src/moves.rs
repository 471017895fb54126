//! Pairs removed fields with added ones.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use crdsmith_core::model::Schema;
use crdsmith_core::path::{FieldPath, Segment};

use super::fields::Unpaired;
use super::likeness::{Likeness, Profile};

/// How many named levels into a removed or added subtree the end of a move may lie.
const DEEPEST: usize = 3;

/// A field is compared with this many fields of its shape on either side of its place, and with as
/// many of its name. So the work grows with the schemas, not with their product.
const REACH: usize = 32;

/// One end of a move.
#[derive(Clone)]
pub struct End<'a> {
    pub path: FieldPath,
    pub schema: &'a Schema,
    pub required: bool,
}

pub struct Found<'a> {
    pub from: End<'a>,
    /// Several if they fit equally well.
    pub targets: Vec<End<'a>>,
    /// Whether another field fits a target equally well.
    pub contested: bool,
}

/// An unpaired field, or a field inside one.
struct Candidate<'a> {
    unpaired: usize,
    /// The path from the unpaired field.
    inside: FieldPath,
    end: End<'a>,
    profile: Profile<'a>,
}

impl Candidate<'_> {
    fn is_free(&self, fields: &[Unpaired<'_>]) -> bool {
        let unpaired = &fields[self.unpaired];
        !unpaired.is_claimed(&self.inside) && !unpaired.holds_claim(&self.inside)
    }
}

/// Finds moves and marks their ends as claimed. Whole subtrees are tried before their parts.
pub fn find<'a>(removed: &mut [Unpaired<'a>], added: &mut [Unpaired<'a>]) -> Vec<Found<'a>> {
    if removed.is_empty() || added.is_empty() {
        return Vec::new();
    }
    let sources = candidates(removed, |unpaired| &unpaired.paths.old);
    let targets = candidates(added, |unpaired| &unpaired.paths.new);
    let mut pairs = plausible_pairs(&sources, &targets);
    pairs.sort_by_key(|(likeness, from, _)| (sources[*from].profile.depth, Reverse(*likeness)));
    let mut found = Vec::new();
    let rank = |(likeness, from, _): &Pair| (sources[*from].profile.depth, *likeness);
    for equals in pairs.chunk_by(|a, b| rank(a) == rank(b)) {
        let open: Vec<_> = (equals.iter())
            .filter(|(_, from, to)| sources[*from].is_free(removed) && targets[*to].is_free(added))
            .collect();
        let mut claims = HashMap::<usize, usize>::new();
        open.iter().for_each(|(_, _, to)| *claims.entry(*to).or_default() += 1);
        for choices in open.chunk_by(|a, b| a.1 == b.1) {
            let source = &sources[choices[0].1];
            let contested = choices.iter().any(|(_, _, to)| claims[to] > 1);
            if let ([(_, _, to)], false) = (choices, contested) {
                let target = &targets[*to];
                if !target.is_free(added) {
                    continue;
                }
                added[target.unpaired].claimed.insert(target.inside.clone());
                added[target.unpaired].holds_required |= source.end.required;
            } else if source.profile.depth > 1 {
                // A guess about its inner fields does not make a removed subtree several findings.
                continue;
            }
            removed[source.unpaired].claimed.insert(source.inside.clone());
            let targets = choices.iter().map(|(_, _, to)| targets[*to].end.clone()).collect();
            found.push(Found { from: source.end.clone(), targets, contested });
        }
    }
    found
}

/// How alike two candidates are, and their indices.
type Pair = (Likeness, usize, usize);

fn plausible_pairs(sources: &[Candidate<'_>], targets: &[Candidate<'_>]) -> Vec<Pair> {
    let sorts = |candidate: &Candidate<'_>| {
        let Profile { shape, name, outline, .. } = &candidate.profile;
        [None, Some(name.clone())].map(|name| (*shape, outline.is_empty(), name))
    };
    let mut by_path: Vec<_> = (0..targets.len()).collect();
    by_path.sort_by_key(|to| &targets[*to].profile.path);
    let mut sorted = HashMap::<_, Vec<usize>>::new();
    for to in by_path {
        sorts(&targets[to]).into_iter().for_each(|sort| sorted.entry(sort).or_default().push(to));
    }
    let mut pairs = Vec::new();
    for (from, source) in sources.iter().enumerate() {
        let mut near = BTreeSet::<usize>::new();
        for alike in sorts(source).iter().filter_map(|sort| sorted.get(sort)) {
            let middle =
                alike.partition_point(|to| targets[*to].profile.path < source.profile.path);
            near.extend(alike[middle.saturating_sub(REACH)..].iter().take(2 * REACH));
        }
        let pair = |to: usize| Some((source.profile.likeness(&targets[to].profile)?, from, to));
        pairs.extend(near.into_iter().filter_map(pair));
    }
    pairs
}

fn candidates<'a>(
    fields: &[Unpaired<'a>],
    own_path: for<'s> fn(&'s Unpaired<'a>) -> &'s FieldPath,
) -> Vec<Candidate<'a>> {
    let mut all = Vec::new();
    for (index, unpaired) in fields.iter().enumerate() {
        unpaired.schema.walk(&mut |inside, schema| {
            let depth =
                inside.segments().iter().filter(|step| matches!(step, Segment::Key(_))).count();
            let required = match (inside.last_key(), inside.parent()) {
                _ if depth > DEEPEST => return,
                (Some(key), Some(parent)) => {
                    unpaired.schema.at(&parent).is_some_and(|it| it.requires(key))
                }
                (None, Some(_)) => return,
                (_, None) => unpaired.is_required(),
            };
            let end = End { path: own_path(unpaired).join(inside.segments()), schema, required };
            let profile = Profile::new(schema, unpaired.paths.new.join(inside.segments()), depth);
            all.push(Candidate { unpaired: index, inside: inside.clone(), end, profile });
        });
    }
    all.retain(|candidate| candidate.is_free(fields));
    all
}
