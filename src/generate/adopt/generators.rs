//! The project's own functions and programs that make CRDs, as far as their tokens tell.

use std::collections::BTreeSet;

use heck::ToKebabCase;

use crate::rust::probe::{Discovery, FoundCrate};
use crate::rust::source::Function;

const CALLS_CRD: &str = "::crd";
const CRD_TYPE: &str = "CustomResourceDefinition";

/// A program with these words needs arguments, or writes elsewhere than to stdout.
const NOT_SELF_CONTAINED: [&str; 8] =
    ["args", "parse", "var", "var_os", "File", "fs", "OpenOptions", "stdin"];

pub struct Generator<'a> {
    pub found_in: &'a FoundCrate,
    pub call: Call<'a>,
    /// It changes what `crd()` gives, so that the types alone would lose something.
    pub patches: bool,
    /// The identifiers in it and in the functions that it calls.
    pub words: BTreeSet<&'a str>,
}

pub enum Call<'a> {
    Function(&'a str),
    Program { subcommand: Option<String> },
}

/// Outermost first: a program may patch what a function gives, and one function another's result.
pub fn find(discovery: &Discovery) -> Vec<Generator<'_>> {
    let all = || {
        discovery
            .crates
            .iter()
            .flat_map(|it| it.functions.iter().map(move |function| (it, function)))
    };
    let helpers: Vec<_> = all().map(|(_, it)| it).filter(|it| is_about_crds(it)).collect();
    let mut generators = Vec::new();
    let mut called = BTreeSet::new();
    for (found_in, main) in
        all().filter(|(found_in, it)| found_in.bin.is_some() && it.name == "main")
    {
        let words = words_of(main, &helpers);
        if words.contains(CALLS_CRD) {
            called.extend(words.iter().copied());
            generators.extend(program(found_in, main, words));
        }
    }
    let mut functions = Vec::new();
    for (found_in, function) in all() {
        let returns_crds =
            function.returns.contains(CRD_TYPE) || function.returns.contains("Value");
        // Where a program makes CRDs without this function, it is not what the project ships.
        let is_used = called.is_empty() || called.contains(function.name.as_str());
        let Some(path) = function.path.as_ref().filter(|_| returns_crds && is_used) else {
            continue;
        };
        let words = words_of(function, &helpers);
        if words.contains(CALLS_CRD) {
            let patches = words.contains(".") || words.contains("mut");
            functions.push(Generator { found_in, call: Call::Function(path), patches, words });
        }
    }
    functions.sort_by_key(|it| std::cmp::Reverse(it.words.len()));
    let (patching, plain): (Vec<_>, Vec<_>) = generators.into_iter().partition(|it| it.patches);
    patching.into_iter().chain(functions).chain(plain).collect()
}

fn program<'a>(
    found_in: &'a FoundCrate,
    main: &Function,
    words: BTreeSet<&'a str>,
) -> Option<Generator<'a>> {
    let name = found_in.bin.as_ref()?;
    let prints = words.iter().any(|it| it.starts_with("print") || *it == "stdout");
    let serializes =
        words.iter().any(|it| ["yaml", "yml", "serde_"].iter().any(|part| it.contains(part)));
    let is_crdgen = name.contains("crd")
        && !name.contains("doc")
        && !name.contains("schema")
        && NOT_SELF_CONTAINED.iter().all(|it| !words.contains(it));
    let subcommands = ["Crd", "Crds", "Crdgen", "CrdGen", "GenerateCrds", "PrintCrd", "PrintCrds"];
    let subcommand = subcommands.into_iter().find(|it| !is_crdgen && main.words.contains(*it));
    let subcommand = subcommand.map(|it| it.to_kebab_case());
    let patches = is_crdgen && (main.words.contains("mut") || main.words.contains("replace"));
    (prints && serializes && (is_crdgen || subcommand.is_some())).then_some(Generator {
        found_in,
        call: Call::Program { subcommand },
        patches,
        words,
    })
}

fn is_about_crds(function: &Function) -> bool {
    function.name.contains("crd")
        || function.returns.contains(CRD_TYPE)
        || function.words.contains(CALLS_CRD)
}

/// Calls are followed by name alone.
fn words_of<'a>(function: &'a Function, helpers: &[&'a Function]) -> BTreeSet<&'a str> {
    let (mut words, mut pending) = (BTreeSet::new(), vec![function]);
    while let Some(function) = pending.pop() {
        for word in function.words.iter().filter(|word| words.insert(word.as_str())) {
            pending.extend(helpers.iter().filter(|it| it.name == *word && it.name != "main"));
        }
    }
    words
}
