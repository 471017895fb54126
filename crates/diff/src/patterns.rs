//! Strings that match some patterns and not another.
//!
//! A breadth-first walk over the patterns' automata finds the shortest one, or proves that there
//! is none. That tells a widened pattern from a narrowed one, and gives witnesses their strings.

use std::collections::{BTreeSet, HashMap, HashSet};

use crdsmith_core::apiserver::go::re2;
use crdsmith_core::model::Schema;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::shape::size;

/// How many states one search may visit before it is undecided.
const MOST_STATES: usize = 100_000;

/// The longest string that is built.
const LONGEST: usize = 300_000;

/// A pattern that matches no string.
const NOTHING: &str = r"[^\s\S]";

/// What a string has to be like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wanted {
    like: Option<String>,
    unlike: Option<String>,
    min: usize,
    max: Option<usize>,
}

impl Wanted {
    /// The strings that a schema's pattern and lengths allow.
    pub fn by(schema: &Schema) -> Self {
        let (min, max) = (schema.min_length.map_or(0, size), schema.max_length.map(size));
        Self { like: schema.pattern.clone(), unlike: None, min, max }
    }

    pub fn unlike(self, pattern: &str) -> Self {
        Self { unlike: Some(pattern.to_owned()), ..self }
    }

    pub fn fits_length(&self, text: &str) -> bool {
        (self.min..=self.max.unwrap_or(usize::MAX)).contains(&text.chars().count())
    }

    pub fn sized(self, min: usize, max: Option<usize>) -> Self {
        Self { min: self.min.max(min), max: self.max.into_iter().chain(max).min(), ..self }
    }
}

/// A pattern that matches just these strings.
pub fn one_of<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    let literal = |text: &str| text.chars().map(|c| format!("\\x{{{:x}}}", c as u32)).collect();
    // The empty class keeps an empty list from matching the empty string.
    let branches: Vec<String> = texts.map(literal).chain([NOTHING.into()]).collect();
    format!("^(?:{})$", branches.join("|"))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    Found(String),
    Impossible,
    /// A pattern does not compile, or the search grew too large.
    Undecided,
}

/// Remembers automata and answers, since one pattern often stands at many places.
#[derive(Default)]
pub struct Finder {
    automata: HashMap<String, Option<Automaton>>,
    answers: HashMap<Wanted, Search>,
}

impl Finder {
    /// The shortest such string.
    pub fn find(&mut self, wanted: Wanted) -> Search {
        if let Some(known) = self.answers.get(&wanted) {
            return known.clone();
        }
        let answer = self.search(&wanted).unwrap_or(Search::Undecided);
        self.answers.insert(wanted, answer.clone());
        answer
    }

    /// The same, but an empty string only if there is no other.
    pub fn find_readable(&mut self, wanted: Wanted) -> Search {
        match self.find(wanted.clone().sized(1, None)) {
            found @ Search::Found(_) => found,
            _ => self.find(wanted),
        }
    }

    pub fn matches(&mut self, pattern: &str, text: &str) -> Option<bool> {
        let automaton =
            self.automata.entry(pattern.to_owned()).or_insert_with(|| Automaton::new(pattern));
        let automaton = automaton.as_mut()?;
        let start = automaton.start()?;
        let end = text.chars().try_fold(start, |state, c| automaton.step(state, c))?;
        automaton.accepts(end)
    }

    fn search(&mut self, wanted: &Wanted) -> Option<Search> {
        if wanted.max.is_some_and(|max| max < wanted.min) {
            return Some(Search::Impossible);
        }
        if wanted.like.is_none() && wanted.unlike.is_none() {
            return (wanted.min <= LONGEST).then(|| Search::Found("a".repeat(wanted.min)));
        }
        // The empty pattern matches everything.
        let like = wanted.like.as_deref().unwrap_or("");
        let unlike = wanted.unlike.as_deref().unwrap_or(NOTHING);
        if like == unlike {
            return Some(Search::Impossible);
        }
        for pattern in [like, unlike] {
            self.automata.entry(pattern.to_owned()).or_insert_with(|| Automaton::new(pattern));
        }
        let [like, unlike] = self.automata.get_disjoint_mut([like, unlike]);
        shortest(like?.as_mut()?, unlike?.as_mut()?, wanted)
    }
}

/// One visited combination of states, and how it was reached.
struct Visit {
    states: (State, State),
    length: usize,
    came_by: Option<(usize, char)>,
}

fn shortest(like: &mut Automaton, unlike: &mut Automaton, wanted: &Wanted) -> Option<Search> {
    let alphabet = alphabet(like, unlike);
    let states = (like.start()?, unlike.start()?);
    let mut visits = vec![Visit { states, length: 0, came_by: None }];
    let mut seen = HashSet::from([(states, 0)]);
    for index in 0..MOST_STATES {
        let Some(&Visit { states, length, .. }) = visits.get(index) else {
            return Some(Search::Impossible);
        };
        if length >= wanted.min && like.accepts(states.0)? && !unlike.accepts(states.1)? {
            let steps = std::iter::successors(visits[index].came_by, |(at, _)| visits[*at].came_by);
            let backward: Vec<_> = steps.map(|(_, c)| c).collect();
            return Some(Search::Found(backward.into_iter().rev().collect()));
        }
        if wanted.max == Some(length) {
            continue;
        }
        for &c in &alphabet {
            let next = (like.step(states.0, c)?, unlike.step(states.1, c)?);
            let hopeless =
                matches!(next.0, State::At(id) if id.is_dead()) || next.1 == State::Matched;
            if !hopeless && seen.insert((next, wanted.min.min(length + 1))) {
                visits.push(Visit { states: next, length: length + 1, came_by: Some((index, c)) });
            }
        }
    }
    None
}

/// One character of each sort that the automata tell apart, the most readable first.
fn alphabet(a: &Automaton, b: &Automaton) -> Vec<char> {
    let readable = ('a'..='z').chain('1'..='9').chain('A'..='Z').chain("0-._/".chars());
    let mut sorts = HashSet::new();
    let ascii = readable.chain('!'..='~').chain([' ']).chain('\0'..='\x7f').filter(|c| {
        sorts.insert([a, b].map(|automaton| automaton.dfa.byte_classes().get(*c as u8)))
    });
    ascii.chain(a.wide_edges.union(&b.wide_edges).copied()).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    /// A pattern may match anywhere, so nothing that follows can undo this.
    Matched,
    At(LazyStateID),
}

struct Automaton {
    dfa: DFA,
    cache: Cache,
    /// The first character of each range beyond ASCII that the pattern treats alike.
    wide_edges: BTreeSet<char>,
}

impl Automaton {
    fn new(pattern: &str) -> Option<Self> {
        let hir = regex_syntax::parse(&re2::translate(pattern).ok()?).ok()?;
        let limits = thompson::Config::new()
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(Some(10 << 20));
        let nfa = thompson::Compiler::new().configure(limits).build_from_hir(&hir).ok()?;
        // Clearing the cache would renumber the states that a search remembers.
        let config = DFA::config().cache_capacity(32 << 20).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        let mut wide_edges = BTreeSet::from(['\u{80}']);
        collect_wide_edges(&hir, &mut wide_edges);
        Some(Self { cache: dfa.create_cache(), dfa, wide_edges })
    }

    fn start(&mut self) -> Option<State> {
        self.dfa.start_state(&mut self.cache, &start::Config::new()).ok().map(State::At)
    }

    fn step(&mut self, state: State, c: char) -> Option<State> {
        let State::At(mut id) = state else { return Some(state) };
        for byte in c.encode_utf8(&mut [0; 4]).bytes() {
            id = self.dfa.next_state(&mut self.cache, id, byte).ok()?;
            if id.is_match() {
                return Some(State::Matched);
            }
        }
        Some(State::At(id))
    }

    fn accepts(&mut self, state: State) -> Option<bool> {
        let State::At(id) = state else { return Some(true) };
        Some(self.dfa.next_eoi_state(&mut self.cache, id).ok()?.is_match())
    }
}

fn collect_wide_edges(hir: &Hir, edges: &mut BTreeSet<char>) {
    let ranges: Vec<_> = match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().map(|range| (range.start(), range.end())).collect()
        }
        HirKind::Literal(literal) => {
            String::from_utf8_lossy(&literal.0).chars().map(|c| (c, c)).collect()
        }
        other => return other.subs().iter().for_each(|sub| collect_wide_edges(sub, edges)),
    };
    let ends =
        ranges.into_iter().flat_map(|(first, last)| [Some(first), (last..=char::MAX).nth(1)]);
    edges.extend(ends.flatten().filter(|c| !c.is_ascii()));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost(old: &str, new: &str) -> Search {
        let old = Schema { pattern: Some(old.into()), ..Schema::default() };
        Finder::default().find(Wanted::by(&old).unlike(new))
    }

    #[test]
    fn a_wider_pattern_loses_nothing() {
        for (old, new) in [
            ("^http(s)?://.+$", "^(http|https|socks5)://.+$"),
            ("^[0-9]+$", r"^\d+$"),
            (r"^\d+$", "^[0-9]+$"),
            ("^abc$", "b"),
            ("^[é-ë]$", "^[^a]$"),
        ] {
            assert_eq!(lost(old, new), Search::Impossible, "{old} to {new}");
        }
    }

    #[test]
    fn a_narrower_pattern_gives_the_shortest_loss() {
        for (old, new, text) in [
            ("^[a-z]+$", "^[a-z]{1,3}$", "aaaa"),
            ("b", "^b", "ab"),
            ("^[é-ë]$", "^[éë]$", "ê"),
            ("^(ms|s|m)$", "^(s|m)$", "ms"),
        ] {
            assert_eq!(lost(old, new), Search::Found(text.into()), "{old} to {new}");
        }
    }

    #[test]
    fn lengths_narrow_the_search() {
        let pairs = Schema { pattern: Some("^(ab)+$".into()), ..Schema::default() };
        let find = |min, max| Finder::default().find(Wanted::by(&pairs).sized(min, max));
        assert_eq!(find(3, None), Search::Found("abab".into()));
        assert_eq!(find(3, Some(3)), Search::Impossible);
    }

    #[test]
    fn what_cannot_be_decided_is_not_called_safe() {
        assert_eq!(lost("(", "a"), Search::Undecided);
        assert_eq!(lost("^[ab]*a[ab]{20}$", "^[ab]*a[ab]{20}$|c"), Search::Undecided);
    }
}
