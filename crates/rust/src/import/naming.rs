//! Names for modules and types: the shortest that is free and says enough.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use crdsmith_core::model::Crd;

use super::idents::{MAX_LENGTH, Scope, is_keyword, pascal_case, singular, snake_case, words};
use super::types::{Module, Type, TypeId};

/// What the generated code itself refers to.
const IN_USE: &str = "BTreeMap Clone Debug Default Deserialize Eq Hash IntOrString JSON JsonSchema \
    Option PartialEq Quantity Self Serialize String TypeMeta Value Vec";

/// Names that only a kind may take: those of Rust's prelude, and those that say too little.
const AVOIDED: &str = "Box Copy Drop Err Extend Fn From Future Into Iterator None Ok Ord Result Send \
    Sized Some Sync Config Data Item Key Kind Metadata Mode Name Options Spec State Status Type";

/// Names of files in src/, and of crates that a module would hide.
const RESERVED_MODULES: &str = "alloc core k8s_openapi kube lib main mod resource schemars serde \
    serde_json std";

/// A module or file name that is no keyword.
pub fn module_name(name: &str) -> String {
    let name = snake_case(name, "api");
    if is_keyword(&name) { name + "_" } else { name }
}

/// A module name for each group, from as few of its labels as tell it from the others.
pub fn group_modules<'a>(crds: &[&'a Crd]) -> BTreeMap<&'a str, String> {
    let mut scope = Scope::reserving(RESERVED_MODULES.split(' '));
    for version in crds.iter().flat_map(|crd| &crd.spec.versions) {
        scope.reserve(&module_name(&version.name));
    }
    let mut modules: BTreeMap<_, _> =
        crds.iter().map(|crd| (crd.spec.group.as_str(), String::new())).collect();
    let groups: Vec<_> = modules.keys().copied().collect();
    let prefix = |group: &str, labels| {
        module_name(&group.split('.').take(labels).collect::<Vec<_>>().join("."))
    };
    for (group, module) in &mut modules {
        let prefixes = (1..=group.split('.').count()).map(|labels| (labels, prefix(group, labels)));
        let distinct = prefixes.filter(|(labels, name)| {
            groups.iter().all(|other| other == group || prefix(other, *labels) != *name)
        });
        *module = scope.claim(distinct.map(|(_, name)| name), &module_name(group));
    }
    modules
}

/// How a type was first reached.
struct Occurrence {
    kind: String,
    /// A word for each field on the way, this type's last.
    trail: Vec<String>,
}

/// Names each type of the module. Those nearest to a root have the first pick.
pub fn name_types(module: &mut Module, crds: &[&Crd]) {
    let mut scope = Scope::reserving(IN_USE.split(' '));
    let mut queue = VecDeque::new();
    for kind in &module.kinds {
        let name = kind_name(&crds[kind.crd].spec.names.kind);
        let name = scope.claim([name.clone()], &format!("{name}Resource"));
        module.definitions[kind.root].name.clone_from(&name);
        queue.push_back((kind.root, Occurrence { kind: name, trail: Vec::new() }));
    }
    AVOIDED.split_whitespace().for_each(|name| _ = scope.reserve(name));

    let field_words = field_words(module);
    while let Some((id, occurrence)) = queue.pop_front() {
        let below: Vec<_> = module.definitions[id].body.types().filter_map(Type::own).collect();
        for child in below {
            let definition = &mut module.definitions[child];
            if definition.name.is_empty() {
                let (word, is_unanimous) =
                    field_words.get(&child).cloned().unwrap_or_else(|| ("Item".into(), false));
                let trail = [occurrence.trail.clone(), vec![word.clone()]].concat();
                let occurrence = Occurrence { kind: occurrence.kind.clone(), trail };
                let wishes = [
                    definition.known_as.map(str::to_owned),
                    is_unanimous.then(|| word.clone()),
                    definition.doc.description.as_deref().and_then(go_name),
                    Some(word),
                ];
                definition.name = occurrence.claim(wishes.into_iter().flatten(), &mut scope);
                queue.push_back((child, occurrence));
            }
        }
    }
}

/// The kind as it is spelled, if that suits a struct.
fn kind_name(kind: &str) -> String {
    let suits = kind.starts_with(|c: char| c.is_ascii_uppercase())
        && kind.chars().all(|c| c.is_ascii_alphanumeric());
    if suits { kind.to_owned() } else { type_word(kind) }
}

fn type_word(key: &str) -> String {
    let word = pascal_case(key);
    if word.starts_with(|c: char| c.is_ascii_alphabetic()) { word } else { format!("Field{word}") }
}

/// A Go type's comment starts with its name, which a name of several words gives away.
fn go_name(description: &str) -> Option<String> {
    let first = description.split(' ').next()?;
    let is_name = first.starts_with(|c: char| c.is_ascii_uppercase())
        && first.chars().all(|c| c.is_ascii_alphanumeric())
        && words(first).len() > 1;
    is_name.then(|| pascal_case(first))
}

/// For each type, what the fields that hold it are called, and whether they all agree on that.
fn field_words(module: &Module) -> BTreeMap<TypeId, (String, bool)> {
    let mut uses: BTreeMap<TypeId, Vec<String>> = BTreeMap::new();
    for field in module.definitions.iter().flat_map(|definition| definition.body.fields()) {
        let Some(id) = field.ty.own() else { continue };
        let holds_many = field.ty.layers().any(|ty| matches!(ty, Type::List(_) | Type::Map(_)));
        let word = type_word(&field.key);
        uses.entry(id).or_default().push(if holds_many { singular(&word) } else { word });
    }
    let choose = |names: Vec<String>| {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let commonest = names.iter().min_by_key(|name| (Reverse(counts[name]), name.len()))?;
        // `minVersion` and `maxVersion` hold a `Version`.
        let mut starts =
            commonest.match_indices(char::is_uppercase).map(|(at, _)| &commonest[at..]);
        let shared = starts.find(|ending| names.iter().all(|name| name.ends_with(ending)));
        Some((shared.unwrap_or(commonest).to_owned(), shared.is_some()))
    };
    uses.into_iter().filter_map(|(id, names)| Some((id, choose(names)?))).collect()
}

impl Occurrence {
    /// The first of `wishes` that is free, or else the field's name after those of its parents.
    fn claim(&self, wishes: impl Iterator<Item = String>, scope: &mut Scope) -> String {
        let kind = &self.kind;
        let (word, parents) = self.trail.split_last().expect("a type below a root has a field");
        let (section, parents) = match parents {
            [] if is_section(word) => return scope.claim([], &format!("{kind}{word}")),
            [first, rest @ ..] if is_section(first) => (first.as_str(), rest),
            _ => ("", parents),
        };
        let qualified = match parents {
            [] => vec![format!("{kind}{word}"), format!("{kind}{section}{word}")],
            [parent] => vec![format!("{parent}{word}"), format!("{kind}{parent}{word}")],
            [.., grandparent, parent] => vec![
                format!("{parent}{word}"),
                format!("{grandparent}{parent}{word}"),
                format!("{kind}{parent}{word}"),
            ],
        };
        scope.claim(wishes.chain(qualified).filter(|name| name.len() <= MAX_LENGTH), word)
    }
}

fn is_section(word: &str) -> bool {
    word == "Spec" || word == "Status"
}
