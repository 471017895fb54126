//! Judges the objects in users' files, in parallel, holding only a little of them at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crdsmith_core::apiserver::validate::{Catalog, OldObjects};
use crdsmith_core::document::rules::FILE_IS_TEMPLATE;
use crdsmith_core::document::{File, Object, Text};
use crdsmith_core::finding::{Finding, Level, has_errors};
use crdsmith_core::migration::rules::MARKDOWN_BLOCK_UNREAD;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::input::markdown::{self, Block, MARK_HELP};
use crate::input::{map_pieces, passed_over, read_text};

/// What to judge objects by.
pub struct Job<'a> {
    pub catalog: &'a Catalog,
    pub old: &'a OldObjects,
    pub is_status_write: bool,
    pub is_apply: bool,
    pub keeps_stored: bool,
}

/// An object as the server would keep it, and where it was read.
#[derive(Serialize)]
pub struct Stored {
    pub file: String,
    pub line: usize,
    pub object: Value,
}

/// The outcome for any number of objects, in the order of their files.
#[derive(Default)]
pub struct Tally<'a> {
    pub findings: Vec<Finding>,
    pub checked: usize,
    pub invalid: usize,
    pub updates: usize,
    /// By kind, which is empty for a document that has none.
    pub skipped: BTreeMap<String, usize>,
    /// The names of the CRDs that judged something.
    pub crds: BTreeSet<&'a str>,
    pub stored: Vec<Stored>,
    /// Those of a file that is not yet judged to its end.
    repeated_keys: Vec<Finding>,
}

impl Tally<'_> {
    fn merged(mut self, later: Self) -> Self {
        self.findings.extend(later.findings);
        self.checked += later.checked;
        self.invalid += later.invalid;
        self.updates += later.updates;
        for (kind, count) in later.skipped {
            *self.skipped.entry(kind).or_default() += count;
        }
        self.crds.extend(later.crds);
        self.stored.extend(later.stored);
        self.repeated_keys.extend(later.repeated_keys);
        self
    }

    /// The earlier value of a repeated key never reaches the server.
    fn with_repeated_keys(mut self) -> Self {
        let level = if self.checked > 0 { Level::Error } else { Level::Warning };
        self.findings.splice(..0, self.repeated_keys.drain(..).map(|finding| finding.level(level)));
        self
    }

    fn moved_down(mut self, lines: usize) -> Self {
        let found = self.findings.iter_mut().chain(&mut self.repeated_keys);
        (found.filter_map(|finding| finding.line.as_mut()))
            .chain(self.stored.iter_mut().map(|stored| &mut stored.line))
            .for_each(|line| *line += lines);
        self
    }
}

impl<'a> Job<'a> {
    pub fn run(&self, files: &[PathBuf]) -> Tally<'a> {
        let unreadable =
            |finding: Box<Finding>| Tally { findings: vec![*finding], ..Tally::default() };
        (files.par_iter())
            .map(|path| read_text(path).and_then(|text| self.text(text)).unwrap_or_else(unreadable))
            .reduce(Tally::default, Tally::merged)
    }

    fn text(&self, text: Text) -> Result<Tally<'a>, Box<Finding>> {
        if markdown::is_markdown(&text.path) {
            let blocks = markdown::blocks(&text).into_iter().filter(|block| !block.is_fragment);
            return Ok(blocks
                .map(|block| self.block(&block))
                .fold(Tally::default(), Tally::merged));
        }
        let judge = |file: &File, lines| self.file(file).moved_down(lines);
        let pieces = map_pieces(text, judge)?.into_iter();
        Ok(pieces.fold(Tally::default(), Tally::merged).with_repeated_keys())
    }

    /// Docs have YAML of all sorts, so a block that does not parse counts only if it names a known kind.
    fn block(&self, block: &Block<'_>) -> Tally<'a> {
        let tally = match block.yaml.clone().parse() {
            Ok(file) if file.objects().iter().all(|object| object.kind().is_empty()) => {
                Tally::default()
            }
            Ok(file) => self.file(&file).with_repeated_keys(),
            Err(error) if self.has_crd(block) => {
                let finding =
                    Finding::new(&MARKDOWN_BLOCK_UNREAD, error.message).file(&block.yaml.path);
                let finding = finding
                    .line(error.line.unwrap_or(1))
                    .help(format!("correct it; or {MARK_HELP}"));
                Tally { findings: vec![finding], ..Tally::default() }
            }
            Err(_) => Tally::default(),
        };
        tally.moved_down(block.lines_before)
    }

    fn has_crd(&self, block: &Block<'_>) -> bool {
        block.values("apiVersion:").any(|api_version| {
            let object = |kind| serde_json::json!({"apiVersion": api_version, "kind": kind});
            block.values("kind:").any(|kind| self.catalog.validator(&object(kind)).is_some())
        })
    }

    /// A finding for each file that was not asked for, if it has objects to check.
    pub fn mentions(&self, files: &[PathBuf]) -> Vec<Finding> {
        let mention = |path: &PathBuf| {
            let text = read_text(path).ok()?;
            if !markdown::is_markdown(path) {
                return Some(passed_over::finding(
                    path,
                    self.first_object(text)?,
                    "objects to check",
                ));
            }
            let mut blocks = markdown::blocks(&text).into_iter().filter(|block| !block.is_fragment);
            let block = blocks.find(|block| self.has_crd(block))?;
            Some(markdown::passed_over(path, block.lines_before + 1, "objects to check"))
        };
        files.par_iter().filter_map(mention).collect()
    }

    /// The line of the first object that has a CRD. A template is judged by its lines.
    fn first_object(&self, text: Text) -> Option<usize> {
        let is_known = |(_, kind): &(usize, &str)| {
            passed_over::settings(&text.text, "apiVersion").any(|(_, api_version)| {
                let object = serde_json::json!({"apiVersion": api_version, "kind": kind});
                self.catalog.validator(&object).is_some()
            })
        };
        let (line, _) = passed_over::settings(&text.text, "kind").find(is_known)?;
        let first = |file: &File, lines_before: usize| {
            let mut objects = file.objects().into_iter();
            let object = objects.find(|one| self.catalog.validator(one.value).is_some())?;
            Some(lines_before + object.layout.line)
        };
        match map_pieces(text, first) {
            Ok(lines) => lines.into_iter().flatten().next(),
            Err(error) => (error.rule == &FILE_IS_TEMPLATE).then_some(line),
        }
    }

    fn file(&self, file: &File) -> Tally<'a> {
        let judged = (file.objects().into_par_iter().with_min_len(256))
            .fold(Tally::default, |tally, object| self.object(tally, object, file.path()));
        let judged = judged.reduce(Tally::default, Tally::merged);
        Tally { repeated_keys: file.repeated_keys().collect(), ..judged }
    }

    fn object(&self, mut tally: Tally<'a>, object: Object, file: &Path) -> Tally<'a> {
        let Some(validator) = self.catalog.validator(object.value) else {
            *tally.skipped.entry(object.kind().to_owned()).or_default() += 1;
            tally.findings.extend(self.catalog.near_miss(object, file));
            return tally;
        };
        let old = self.old.old_self(object.value);
        let verdict = match self.is_status_write {
            to_status if self.is_apply => validator.judge_apply(object.value, old, to_status),
            true => validator.judge_status(object.value, old),
            false => validator.judge(object.value, old),
        };
        let verdict = verdict.located(object, file);
        tally.checked += 1;
        tally.invalid += usize::from(has_errors(&verdict.findings));
        tally.updates += usize::from(old.is_some());
        tally.crds.insert(validator.crd().name());
        tally.findings.extend(verdict.findings);
        if self.keeps_stored {
            let (file, line) = (file.display().to_string(), object.layout.line);
            tally.stored.push(Stored { file, line, object: verdict.stored });
        }
        tally
    }
}
