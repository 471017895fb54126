//! One difference between two CRDs, and who it affects.

use std::collections::BTreeMap;

use crdsmith_core::finding::{Finding, Level, Rule};
use crdsmith_core::model::{CelRule, Extra, Schema};
use crdsmith_core::path::FieldPath;
use crdsmith_core::wording::cut;
use serde_json::Value;

use super::new_api::NewField;
use super::witness::Witness;

/// One difference, already classified.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Its position among a review's changes.
    pub index: usize,
    pub rule: &'static Rule,
    pub level: Level,
    pub kind: Kind,
    pub crd: String,
    pub version: Option<String>,
    /// With a `version`, a field of its objects as NEW spells it (for a move, the old path).
    /// Without one, a field of the CRD itself.
    pub path: Option<FieldPath>,
    /// The same field as OLD spells it. It differs from `path` inside a subtree that moved.
    pub old_path: Option<FieldPath>,
    /// What changed, without the path: "`maxLength` lowered from 10 to 5".
    pub what: String,
    /// Who is affected: "objects with a longer value are refused".
    pub effect: String,
    pub help: Option<String>,
    pub detail: Option<String>,
    /// The migration file that accounts for it.
    pub settled_by: Option<String>,
    pub trigger: Option<Trigger>,
    /// Whether only a witness can tell that anything breaks.
    pub needs_witness: bool,
    pub witness: Option<Witness>,
    /// The reason of the waiver that accepts it.
    pub waived: Option<String>,
    /// The config key that gave it another level than its rule would.
    pub level_set_by: Option<String>,
    /// Whether it would matter, but breaks nothing more of the last release.
    pub is_unreleased: bool,
    /// Whether only the release shows it, and OLD does not.
    pub is_since_release: bool,
    /// The keyword, where one rule covers several.
    pub keyword: Option<&'static str>,
    /// The field of an embedded Kubernetes type whose update this is.
    pub kubernetes_field: Option<KubernetesField>,
    /// The API that it adds.
    pub fields: Vec<NewField>,
    /// The Rust field, if NEW was made from one.
    pub source: Option<Position>,
    /// Where NEW has it, or OLD for a CRD that is gone.
    pub position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Position {
    pub file: String,
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KubernetesField {
    /// Such as `PodSpec`.
    pub type_name: &'static str,
    /// The path inside the type.
    pub path: FieldPath,
}

impl Position {
    pub fn of(finding: Finding) -> Option<Self> {
        Some(Self { file: finding.file?, line: finding.line })
    }
}

/// What a migration has to know about a change.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// `from` is a path of OLD and `to` a path of NEW.
    Moved {
        from: FieldPath,
        to: FieldPath,
    },
    /// Several targets fit equally well, or several fields fit the one target.
    AmbiguousMove {
        from: FieldPath,
        candidates: Vec<FieldPath>,
    },
    /// The field is pruned from now on. Fields that moved out of it are changes of their own.
    Removed,
    Added,
    /// Objects that lack the field are refused. `old_default` is what OLD filled in.
    Required {
        old_default: Option<Value>,
    },
    /// `added` are the values that came in the same change, and `allowed` all that NEW allows.
    EnumValuesRemoved {
        removed: Vec<Value>,
        added: Vec<Value>,
        allowed: Vec<Value>,
    },
    Retyped(Option<Reshape>),
    /// Text that only people read changed at these paths.
    Documented(Vec<FieldPath>),
    Other,
}

/// A change of type that a migration step can follow.
#[derive(Clone, Debug, PartialEq)]
pub enum Reshape {
    WrapList,
    /// `keys` are the new object's fields that could hold the old value, the likeliest first.
    WrapObject {
        keys: Vec<String>,
    },
    /// `key` is the item field that becomes the map key, if the schemas tell.
    ListToMap {
        key: Option<String>,
    },
    MapToList {
        key: Option<String>,
    },
}

/// What to put at a change's path to show that it breaks.
#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    /// Any value.
    Present,
    Absent,
    /// One of these.
    Values(Vec<Value>),
    /// A string, list or object of this size, both ends included.
    Sized {
        min: usize,
        max: Option<usize>,
    },
    /// A list of two items that agree on these keys, or altogether if there are none.
    Duplicates(Vec<String>),
    /// An object with a key that the schema does not name.
    UnknownKey,
    /// Whatever a search finds. The schema holds NEW's junctors, as hints.
    Search(Box<Schema>),
    /// Whatever a search finds to fail this CEL rule.
    Rule(Box<CelRule>),
}

impl Change {
    pub fn new(rule: &'static Rule, what: impl Into<String>, effect: impl Into<String>) -> Self {
        Self {
            index: 0,
            rule,
            level: rule.level,
            kind: Kind::Other,
            crd: String::new(),
            version: None,
            path: None,
            old_path: None,
            what: what.into(),
            effect: effect.into(),
            help: None,
            detail: None,
            settled_by: None,
            trigger: None,
            needs_witness: false,
            witness: None,
            waived: None,
            level_set_by: None,
            is_unreleased: false,
            is_since_release: false,
            keyword: None,
            kubernetes_field: None,
            fields: Vec::new(),
            source: None,
            position: None,
        }
    }

    /// A difference that no rule claims.
    pub fn unclassified(key: &str, old: Option<&Value>, new: Option<&Value>) -> Self {
        let side = |value: Option<&Value>| value.map_or("nothing".into(), quote);
        let what = format!("`{key}` changed from {} to {}", side(old), side(new));
        let full = |value: Option<&Value>| value.map(Value::to_string);
        Self::new(&super::rules::CHANGE_UNCLASSIFIED, what, "no rule knows who is affected")
            .both_if_long(full(old).as_deref(), full(new).as_deref())
    }

    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn keyword(self, keyword: &'static str) -> Self {
        Self { keyword: Some(keyword), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn trigger(self, trigger: Trigger) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    /// The change is a break only if a search with `trigger` finds a witness.
    pub fn if_witnessed(self, trigger: Trigger) -> Self {
        Self { needs_witness: true, ..self.trigger(trigger) }
    }

    /// Makes it info, because nobody is affected after all.
    pub fn mark_safe(&mut self, effect: String) {
        (self.level, self.effect, self.trigger, self.help) = (Level::Info, effect, None, None);
    }

    pub fn at(self, old_path: &FieldPath, path: &FieldPath) -> Self {
        Self { old_path: Some(old_path.clone()), path: Some(path.clone()), ..self }
    }

    /// Keeps the whole texts where the message had to cut one.
    pub fn both_if_long(self, old: Option<&str>, new: Option<&str>) -> Self {
        if [old, new].into_iter().flatten().all(|text| text.chars().count() <= QUOTE_CHARS) {
            return self;
        }
        let lines = [("-", old), ("+", new)].into_iter();
        let lines = lines.filter_map(|(sign, text)| Some(format!("{sign} {}\n", one_line(text?))));
        Self { detail: Some(lines.collect()), ..self }
    }

    /// Where a field that moved is now.
    pub fn moved_to(&self) -> Option<&FieldPath> {
        match &self.kind {
            Kind::Moved { to, .. } => Some(to),
            _ => None,
        }
    }

    /// Whether NEW prunes the field at `old_path`.
    pub fn is_removal(&self) -> bool {
        matches!(self.kind, Kind::Removed | Kind::Moved { .. } | Kind::AmbiguousMove { .. })
    }

    pub fn message(&self) -> String {
        format!("{}: {}", self.title(&self.what), self.consequence())
    }

    /// `what`, or other words for it, with the side that it is counted from if that is not OLD.
    pub fn title(&self, what: &str) -> String {
        format!("{what}{}", if self.is_since_release { ", since the release" } else { "" })
    }

    /// Who is affected, and what gave the change another level.
    pub fn consequence(&self) -> String {
        let remark = match (&self.waived, &self.level_set_by) {
            (Some(reason), _) => format!(" (waived: {reason})"),
            (None, Some(key)) => format!(" (`{key}` sets its level)"),
            (None, None) => String::new(),
        };
        format!("{}{remark}", self.effect)
    }

    /// What the change has in common with every other finding.
    pub fn finding(&self) -> Finding {
        Finding {
            version: self.version.clone(),
            path: self.path.clone(),
            file: self.position.as_ref().map(|position| position.file.clone()),
            line: self.position.as_ref().and_then(|position| position.line),
            help: self.help.clone(),
            detail: self.detail.clone(),
            ..Finding::new(self.rule, self.message()).level(self.level).crd(&self.crd)
        }
    }
}

/// How much of a value a message shows.
const QUOTE_CHARS: usize = 100;

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Users' text in backticks, on one line, cut if it is long.
pub fn quote_text(text: &str) -> String {
    let text = one_line(text);
    format!("`{}`", if text.is_empty() { "\"\"".into() } else { cut(&text, QUOTE_CHARS) })
}

/// The same for a text that is meant for people, of which more is worth showing.
pub fn quote_message(text: &str) -> String {
    format!("`{}`", cut(&one_line(text).replace('`', "'"), 3 * QUOTE_CHARS))
}

/// Two texts in backticks. Long ones are cut down to where they differ.
pub fn quote_difference(old: &str, new: &str) -> [String; 2] {
    const CONTEXT: usize = 16;
    let [old, new] = [old, new].map(|text| one_line(text).chars().collect::<Vec<_>>());
    let is_long = old.len().max(new.len()) > QUOTE_CHARS;
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let [start, end] =
        [start, end].map(|same| if is_long { same.saturating_sub(CONTEXT) } else { 0 });
    let dots = |dropped| if dropped > 0 { "…" } else { "" };
    [old, new].map(|text| {
        let middle: String = text[start..text.len() - end].iter().collect();
        quote_text(&format!("{}{middle}{}", dots(start), dots(end)))
    })
}

pub fn quote(value: &Value) -> String {
    quote_text(&value.to_string())
}

/// "a, b, c and 4 more".
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let items: Vec<_> = items.into_iter().collect();
    match items.len().checked_sub(SHOWN) {
        Some(rest @ 2..) => format!("{} and {rest} more", items[..SHOWN].join(", ")),
        _ => items.join(", "),
    }
}

/// A change for each key whose value differs between two maps of keys that the model lacks.
pub fn unclassified_keys(old: &Extra, new: &Extra) -> Vec<Change> {
    let change = |key: &String| Change::unclassified(key, old.get(key), new.get(key));
    changed_keys(old, new).map(change).collect()
}

/// The keys that were added, were removed or have another value.
pub fn changed_keys<'a, T: PartialEq>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = &'a String> {
    let keys = old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)));
    keys.filter(|key| old.get(*key) != new.get(*key))
}

/// The items of `all` that `others` lacks.
pub fn without<'a, T: PartialEq>(all: &'a [T], others: &[T]) -> Vec<&'a T> {
    all.iter().filter(|item| !others.contains(item)).collect()
}
