//! The project's own functions and programs that make CRDs, as far as their tokens tell.

use std::collections::BTreeSet;

use crdsmith_rust::syntax::Function;
use heck::ToKebabCase;

use super::discover::{Discovery, FoundCrate};

const CALLS_CRD: &str = "::crd";
const CRD_TYPE: &str = "CustomResourceDefinition";

/// A program with these words needs arguments, or writes elsewhere than to stdout.
const NOT_SELF_CONTAINED: [&str; 8] =
    ["args", "parse", "var", "var_os", "File", "fs", "OpenOptions", "stdin"];

pub struct Generator<'a> {
    pub found_in: &'a FoundCrate,
    pub call: Call<'a>,
    /// That call is known to give the CRDs. A program may want arguments, or write files.
    pub is_callable: bool,
    /// It changes what `crd()` gives, so that the types alone would lose something.
    pub patches: bool,
    /// The identifiers in it and in the functions that it calls.
    pub words: BTreeSet<&'a str>,
}

pub enum Call<'a> {
    Function(&'a str),
    Program { subcommand: Option<String> },
}

impl<'a> Generator<'a> {
    pub fn name(&self) -> &'a str {
        match self.call {
            Call::Function(path) => path,
            Call::Program { .. } => self.found_in.bin.as_deref().unwrap_or_default(),
        }
    }

    pub fn is_program(&self) -> bool {
        matches!(self.call, Call::Program { .. })
    }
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
    let mains = || all().filter(|(found_in, it)| found_in.bin.is_some() && it.name == "main");
    let of_mains = mains().map(|(_, main)| words_of(&reached(main, &helpers)));
    let called: BTreeSet<_> = of_mains.filter(|it| it.contains(CALLS_CRD)).flatten().collect();

    let (mut functions, mut unlisted) = (Vec::new(), helpers.clone());
    for (found_in, function) in all() {
        let returns_crds = [CRD_TYPE, "Value"].iter().any(|it| function.signature.contains(*it));
        // Where a program makes CRDs without this function, it is not what the project ships.
        let is_used = called.is_empty() || called.contains(function.name.as_str());
        let Some(path) = function.path.as_ref().filter(|_| returns_crds && is_used) else {
            continue;
        };
        let words = words_of(&reached(function, &helpers));
        if words.contains(CALLS_CRD) {
            let (call, patches) =
                (Call::Function(path), words.contains(".") || words.contains("mut"));
            functions.push(Generator { found_in, call, is_callable: true, patches, words });
            unlisted.retain(|it| !std::ptr::eq(*it, function));
        }
    }
    functions.sort_by_key(|it| std::cmp::Reverse(it.words.len()));
    let programs = mains().filter_map(|(found_in, main)| {
        let is_crdgen = found_in.bin.as_ref().is_some_and(|it| it.contains("crd"));
        let local = found_in.functions.iter().filter(|it| is_crdgen && !is_about_crds(it));
        let [all, own] = [&helpers, &unlisted].map(|helpers| {
            reached(main, &Vec::from_iter(helpers.iter().copied().chain(local.clone())))
        });
        program(found_in, words_of(&all), &own)
    });
    let mut generators: Vec<_> = programs.chain(functions).collect();
    generators.sort_by_key(|it| (!it.is_callable, it.is_program() && !it.patches));
    generators
}

/// `own` is its `main`, and what that calls apart from the functions that a source can list.
fn program<'a>(
    found_in: &'a FoundCrate,
    words: BTreeSet<&'a str>,
    own: &[&Function],
) -> Option<Generator<'a>> {
    let name = found_in.bin.as_ref().filter(|it| !it.contains("doc") && !it.contains("schema"))?;
    let serializes =
        words.iter().any(|it| ["yaml", "yml", "serde_"].iter().any(|part| it.contains(part)));
    // An operator waits for its cluster.
    let is_crdgen = name.contains("crd") || (words.contains(CALLS_CRD) && !words.contains("await"));
    let is_plain = is_crdgen && NOT_SELF_CONTAINED.iter().all(|it| !words.contains(it));
    let subcommands = ["Crd", "Crds", "Crdgen", "CrdGen", "GenerateCrds", "PrintCrd", "PrintCrds"];
    let is_subcommand =
        |it: &&str| !is_plain && !name.contains("crd") && own[0].words.contains(*it);
    let subcommand = subcommands.into_iter().find(is_subcommand).map(|it| it.to_kebab_case());
    let is_callable = prints(&words) && (is_plain || subcommand.is_some());
    // A program that also names files or runs a controller changes much besides CRDs.
    let signs: &[_] = match is_plain {
        true => &["mut", "replace"],
        false => &["mut crd", "pointer_mut", "x_kubernetes_validations"],
    };
    let installs = |it: &Function| !is_plain && it.name != "main" && it.words.contains("await");
    let patches = own.iter().any(|it| has_any(it, signs) && !installs(it));
    (serializes && (is_crdgen || subcommand.is_some())).then_some(Generator {
        found_in,
        call: Call::Program { subcommand },
        is_callable,
        patches,
        words,
    })
}

pub fn prints(words: &BTreeSet<&str>) -> bool {
    words.iter().any(|it| it.starts_with("print") || *it == "stdout")
}

fn has_any(function: &Function, words: &[&str]) -> bool {
    words.iter().any(|it| function.words.contains(*it) || function.signature.contains(*it))
}

fn is_about_crds(function: &Function) -> bool {
    function.name.contains("crd")
        || function.signature.contains(CRD_TYPE)
        || function.words.contains(CALLS_CRD)
}

/// The function, and the helpers that it calls. Calls are followed by name alone.
fn reached<'a>(function: &'a Function, helpers: &[&'a Function]) -> Vec<&'a Function> {
    let (mut reached, mut rest, mut next) = (vec![function], helpers.to_vec(), 0);
    while let Some(caller) = reached.get(next).copied() {
        reached
            .extend(rest.extract_if(.., |it| it.name != "main" && caller.words.contains(&it.name)));
        next += 1;
    }
    reached
}

fn words_of<'a>(functions: &[&'a Function]) -> BTreeSet<&'a str> {
    functions.iter().flat_map(|it| &it.words).map(String::as_str).collect()
}
