//! CRDs in a file that is not crdsmith's: a Helm template, or a manifest with other objects.
//!
//! `lines` takes the template's actions out, `outline` finds the objects, and `copy` reads each CRD.
//! `wanted` says what it should be, and `edit` replaces the lines that differ. No other byte changes.

mod copy;
mod edit;
mod lines;
mod outline;
mod wanted;

use std::path::Path;

use crdsmith_core::document::rules::FILE_IS_TEMPLATE;
use crdsmith_core::document::{File, Object, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::{CRD_API_VERSION, CRD_KIND, Crd};
use crdsmith_core::yaml::Encoding;

use self::copy::CrdCopy;
use self::edit::{Editor, same};
use self::lines::Line;
use self::wanted::Wanted;
pub use self::wanted::without_wrapper;
use super::rules::OUTPUT_NOT_EDITABLE;
use crate::write::resolved;

/// `at` is counted from 0.
fn refusal(at: usize, message: impl Into<String>, help: impl Into<String>) -> Box<Finding> {
    Finding::new(&OUTPUT_NOT_EDITABLE, message).line(at + 1).help(help).into()
}

/// Whether Helm renders this file on disk.
pub fn is_in_templates(path: &Path) -> bool {
    let is_templates =
        |it: &Path| it.ends_with("templates") && it.with_file_name("Chart.yaml").is_file();
    resolved(path).ancestors().any(is_templates)
}

/// A file's text, and whether `{{` starts an action in it.
pub struct Holder {
    text: Text,
    is_template: bool,
}

impl Holder {
    /// A chart may also render a file outside its `templates/`, with `tpl`.
    pub fn new(text: Text, is_in_templates: bool) -> Self {
        let has_actions = || {
            text.text.contains("{{")
                && text.documents().is_err_and(|it| *it.rule == FILE_IS_TEMPLATE)
        };
        Self { is_template: is_in_templates || has_actions(), text }
    }

    pub fn on_disk(text: Text) -> Self {
        let is_in_templates = is_in_templates(&text.path);
        Self::new(text, is_in_templates)
    }

    /// Its documents. Of a template with CRDs, only those that `kinds` name, or all if it is empty.
    pub fn parse(self, kinds: &[String]) -> Result<File, Box<Finding>> {
        if !self.is_template || !self.text.text.contains("{{") {
            return self.text.parse();
        }
        let mut lines = lines::split(&self.text.text, true);
        let copies = copy::all(&mut lines);
        if copies.is_empty() {
            let plain = lines.iter().flat_map(|it| [it.plain.as_str(), "\n"]).collect();
            let text =
                if lines.iter().any(Line::is_output) { self.text.text.clone() } else { plain };
            return Text { text, ..self.text }.parse();
        }
        let is_wanted =
            |it: &CrdCopy| kinds.is_empty() || kinds.iter().any(|kind| it.is_called(kind));
        let documents = copies.into_iter().filter(is_wanted).map(|it| it.document);
        let documents =
            documents.collect::<Result<_, _>>().map_err(|it| it.file(&self.text.path))?;
        Ok(File { documents, source: self.text })
    }

    /// Its text with `crds` up to date. Another CRD in it is an error unless it `may_hold_others`.
    pub fn updated(&self, crds: &[&Crd], may_hold_others: bool) -> Result<String, Box<Finding>> {
        let Text { path, text, encoding } = &self.text;
        let update = || {
            let bom = match encoding {
                Encoding::Utf8 => "",
                Encoding::Utf8Bom => "\u{FEFF}",
                _ => return Err(refusal(0, "the file is UTF-16", "save it as UTF-8")),
            };
            if let Some(at) = text.lines().position(|line| line.trim_end().contains('\r')) {
                return Err(refusal(
                    at,
                    "a line ends in CR alone",
                    "save the file with LF or CRLF",
                ));
            }
            if let Some(at) = text.lines().position(|line| line.starts_with("<<<<<<< ")) {
                return Err(refusal(
                    at,
                    "the file has merge-conflict markers",
                    "resolve the conflict",
                ));
            }
            let Some((at, edited)) = self.edit(text, crds, may_hold_others)? else {
                return Ok(format!("{bom}{text}"));
            };
            // Reading the result again proves the edits.
            match self.edit(&edited, crds, may_hold_others) {
                Ok(None) => Ok(format!("{bom}{edited}")),
                _ => {
                    let message =
                        "this CRD is stale, and editing its lines does not make it current";
                    Err(refusal(at, message, "spell out its YAML anchors, aliases and merge keys"))
                }
            }
        };
        update().map_err(|finding| finding.file(path).into())
    }

    /// For a CRD that the file lacks, or has in a form that cannot be edited by lines.
    fn without_block(&self, crd: &Crd) -> Box<Finding> {
        let name = crd.name();
        let is_it = |it: &Object<'_>| it.kind() == CRD_KIND && it.value["metadata"]["name"] == name;
        if !self.text.clone().parse().is_ok_and(|file| file.objects().iter().any(is_it)) {
            return missing(crd);
        }
        let message = format!(
            "the file has no block of YAML for {name}, and only that can be edited in place"
        );
        let help = "convert the file to block YAML, or move the CRD to a file of its own that \
                    crdsmith writes whole";
        Finding::new(&OUTPUT_NOT_EDITABLE, message).crd(name).help(help).into()
    }

    /// The first line of a stale CRD, and the edited text. `None` if all are current.
    fn edit(
        &self,
        text: &str,
        crds: &[&Crd],
        may_hold_others: bool,
    ) -> Result<Option<(usize, String)>, Box<Finding>> {
        let mut lines = lines::split(text, self.is_template);
        let (copies, is_template) = (copy::all(&mut lines), self.is_template);
        if let Some(crd) = crds.iter().find(|crd| copies.iter().all(|it| it.name != crd.name())) {
            return Err(
                match copies.into_iter().find(|it| it.name.is_empty()).map(|it| it.document) {
                    Some(Err(cause)) => cause,
                    _ => self.without_block(crd),
                },
            );
        }
        let (mut edits, mut stale) = (Vec::new(), None);
        for copy in &copies {
            let Some(fresh) = crds.iter().find(|crd| crd.name() == copy.name) else {
                if may_hold_others {
                    continue;
                }
                let message =
                    format!("the sources do not give {}, so it would go stale", copy.name);
                let help =
                    "remove it from the file; or list the output's `kinds`, to leave it alone";
                return Err(refusal(copy.first_line(), message, help));
            };
            let of_crd = |finding: Box<Finding>| Box::new(finding.crd(fresh.name()));
            let document = copy.document.as_ref().map_err(|it| of_crd(it.clone()))?;
            if document.value["apiVersion"] != CRD_API_VERSION {
                let help = format!("set `apiVersion: {CRD_API_VERSION}`");
                return Err(refusal(copy.first_line(), "this CRD has another API version", help));
            }
            let own = Crd::from_value(&document.value).map(|mut crd| {
                wanted::drop_empty_subresources(&mut crd.spec.versions);
                crd.to_value()
            });
            let own = own.unwrap_or_else(|_| document.value.clone());
            let wanted =
                Wanted { lines: &lines, copy, is_template }.value(&own, fresh).map_err(of_crd)?;
            if !same(&own, &wanted) {
                let mut editor = Editor::new(&lines, is_template, &copy.plain);
                editor.object(&document.layout, &own, &wanted).map_err(of_crd)?;
                edits.extend(editor.edits);
                stale = stale.or(Some(copy.first_line()));
            }
        }
        Ok(stale.map(|at| (at, edit::apply(&lines, edits))))
    }
}

/// For a CRD that has no place in its file. Only a person knows which wrapper it should get.
pub fn missing(crd: &Crd) -> Box<Finding> {
    let name = crd.name();
    let stub = format!(
        "---\napiVersion: {CRD_API_VERSION}\nkind: {CRD_KIND}\nmetadata:\n  name: {name}\nspec: {{}}"
    );
    let help = "write these lines there in the wrapper that it should have, and `generate` fills \
                in the rest; or leave it out of the output's `kinds`";
    let finding =
        Finding::new(&OUTPUT_NOT_EDITABLE, format!("the file has no block of YAML for {name}"));
    finding.crd(name).help(help).detail(stub).into()
}
