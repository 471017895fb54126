//! The config's outputs, as the files that they should be.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::model::Crd;
use crdsmith_core::path::FieldPath;
use rayon::prelude::*;

use super::in_place::{self, Holder};
use super::rules::OUTPUT_UNWRITABLE;
use super::source_settings::{entry_for, unknown_kind};
use super::{crd_text, json_schema, operator, orphans, reference};
use crate::config::{Destination, FileFormat, Output, Project, is_file_name};
use crate::input::read_text;

/// A file that the config produces.
#[derive(Clone, Debug)]
pub struct FreshFile {
    /// As seen from the current directory.
    pub path: PathBuf,
    pub text: String,
}

/// Every file of the `outputs` that are made from CRDs. `crds` are in the order that a bundle has.
pub fn files(project: &Project, crds: &[&Crd]) -> Result<Vec<FreshFile>> {
    let documents = crds.par_iter().map(|crd| Ok((crd.name(), crd_text::document(crd)?)));
    let documents = documents.collect::<Result<_, Box<Finding>>>().map_err(Failure::from)?;
    let groups = crds.iter().map(|crd| crd.spec.group.clone()).collect();
    let renderer = Renderer { project, documents, groups };
    let mut files = Vec::new();
    for (index, output) in project.config.outputs.iter().enumerate() {
        let at = FieldPath::root().key("outputs").index(index);
        let kinds = output
            .kinds
            .iter()
            .enumerate()
            .map(|(index, name)| (at.key("kinds").index(index), name));
        let renamed = output.file_names.keys().map(|name| (at.key("fileNames").key(name), name));
        let unknown: Vec<_> = kinds
            .chain(renamed)
            .filter_map(|(at, name)| unknown_kind(project, at, name, crds))
            .collect();
        if !unknown.is_empty() {
            return Err(Failure(unknown).into());
        }
        files.extend(renderer.files(output, &select(crds, &output.kinds)).map_err(Failure::from)?);
    }
    Ok(files)
}

/// Every CRD in one stream, with the config's header.
pub fn bundle(project: &Project, crds: &[&Crd]) -> Result<String> {
    let documents: Result<Vec<_>, _> = crds.iter().map(|crd| crd_text::document(crd)).collect();
    let documents = documents.map_err(Failure::from)?;
    let header = header(project, None).map_err(Failure::from)?;
    Ok(crd_text::file(&header, None, documents.iter().map(String::as_str)))
}

/// The CRDs that `kinds` name, or all if it is empty.
pub fn select<'a>(crds: &[&'a Crd], kinds: &[String]) -> Vec<&'a Crd> {
    let wanted = |crd: &&Crd| kinds.is_empty() || kinds.iter().any(|kind| crd.is_called(kind));
    crds.iter().copied().filter(wanted).collect()
}

/// The comment lines that start a YAML file of `output`, or of the config at large.
pub fn header(project: &Project, output: Option<&Output>) -> Result<String, Box<Finding>> {
    let config = &project.config;
    let own = output.map(|output| (&output.header, &output.header_file));
    let own = own.filter(|(text, file)| text.is_some() || file.is_some());
    let text = match own.unwrap_or((&config.header, &config.header_file)) {
        (Some(text), _) => text.clone(),
        (_, Some(file)) => {
            let year = format!(" {}", config.year.as_deref().unwrap_or_default());
            read_text(&project.path(file))?.text.replace(" YEAR", &year)
        }
        (None, None) => crd_text::NOTICE.to_owned(),
    };
    Ok(crd_text::comment(&text))
}

/// The one file of an output whose `documents` are objects of the kinds in `own`.
pub fn objects_file(
    project: &Project,
    output: &Output,
    own: &[&str],
    documents: &[String],
) -> Result<FreshFile, Box<Finding>> {
    let path = project.path(output.destination().path());
    // Many projects keep their role in one file with its binding and service account.
    if let Some(kind) = orphans::kinds_in(&path).iter().find(|kind| !own.contains(&kind.as_str())) {
        let message = format!("the file holds a {kind}, which writing this output would delete");
        let help = format!("move all but {} objects to another file", own.join(" and "));
        return Err(Finding::new(&OUTPUT_UNWRITABLE, message).file(&path).help(help).into());
    }
    let documents = documents.iter().map(String::as_str);
    let text = crd_text::file(&header(project, Some(output))?, output.template.as_ref(), documents);
    Ok(FreshFile { path, text })
}

/// Whether some output has this CRD as YAML.
pub fn is_written_as_yaml(project: &Project, crd: &Crd) -> bool {
    project.config.outputs.iter().any(|output| {
        let name = match output.destination() {
            Destination::Bundle(path) => Some(path),
            Destination::Dir(_) => entry_for(&output.file_names, crd).map(Path::new),
            _ => return false,
        };
        !select(&[crd], &output.kinds).is_empty() && !name.is_some_and(|name| is_json(name, output))
    })
}

fn is_json(path: &Path, output: &Output) -> bool {
    let by_name = path.extension().is_some_and(|it| it == "json") && output.template.is_none();
    output.format.map_or(by_name, |it| it == FileFormat::Json)
}

struct Renderer<'a> {
    project: &'a Project,
    /// By CRD name. Most outputs share them, and a large CRD is costly to write.
    documents: BTreeMap<&'a str, String>,
    /// The API groups of all the sources.
    groups: Vec<String>,
}

impl Renderer<'_> {
    fn files(&self, output: &Output, crds: &[&Crd]) -> Result<Vec<FreshFile>, Box<Finding>> {
        let place = self.project.path(output.destination().path());
        let mut files = Vec::new();
        for crd in crds {
            let stem = format!("{}_{}", crd.spec.group, crd.spec.names.plural);
            match output.destination() {
                Destination::Bundle(_)
                | Destination::Rbac(_)
                | Destination::Webhooks(_)
                | Destination::Service(_) => {}
                Destination::Dir(_) => {
                    let name =
                        entry_for(&output.file_names, crd).cloned().unwrap_or(stem + ".yaml");
                    files.push(self.crd_file(inside(&place, &[&name], crd)?, output, &[crd])?);
                }
                Destination::Reference(_) => {
                    files.push(FreshFile {
                        path: inside(&place, &[&(stem + ".md")], crd)?,
                        text: reference::page(crd),
                    });
                }
                Destination::JsonSchemas(_) => {
                    for version in crd.spec.versions.iter().filter(|version| version.served) {
                        let name =
                            format!("{}_{}.json", crd.spec.names.kind.to_lowercase(), version.name);
                        let path = inside(&place, &[&crd.spec.group, &name], crd)?;
                        files.push(FreshFile { path, text: json_schema::of_kind(crd, version) });
                    }
                }
            }
        }
        match (output.destination(), &self.project.config.operator) {
            (Destination::Bundle(_), _) => files.push(self.crd_file(place, output, crds)?),
            (Destination::Service(_), Some(operator)) => {
                let documents = [operator::service(operator, output)?];
                files.push(objects_file(self.project, output, &["Service"], &documents)?);
            }
            _ => {}
        }
        Ok(files)
    }

    fn crd_file(
        &self,
        path: PathBuf,
        output: &Output,
        crds: &[&Crd],
    ) -> Result<FreshFile, Box<Finding>> {
        let text = if output.in_place {
            if let Some(crd) = crds.first().filter(|_| !path.exists()) {
                return Err(in_place::missing(crd).file(path).into());
            }
            Holder::on_disk(read_text(&path)?).updated(crds, !output.kinds.is_empty())?
        } else if let Some(object) = orphans::foreign_object(&path, &self.groups) {
            let message =
                format!("the file holds {object}, which writing this output would delete");
            let help = "set `inPlace: true` on the output, which edits only its own CRDs in a YAML \
                        file; or take that object out of the file";
            return Err(Finding::new(&OUTPUT_UNWRITABLE, message).file(&path).help(help).into());
        } else if is_json(&path, output) {
            crd_text::json(output, crds)
        } else {
            self.yaml(output, crds)?
        };
        Ok(FreshFile { path, text })
    }

    fn yaml(&self, output: &Output, crds: &[&Crd]) -> Result<String, Box<Finding>> {
        let header = header(self.project, Some(output))?;
        if crd_text::is_plain(output) {
            return Ok(crd_text::file(
                &header,
                None,
                crds.iter().map(|crd| self.documents[crd.name()].as_str()),
            ));
        }
        let documents = crds
            .iter()
            .map(|crd| crd_text::document_for(output, self.project.config.operator.as_ref(), crd))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(crd_text::file(&header, output.template.as_ref(), documents.iter().map(String::as_str)))
    }
}

/// A path below `directory`. The names come from a CRD, which must not steer a write elsewhere.
fn inside(directory: &Path, names: &[&str], crd: &Crd) -> Result<PathBuf, Box<Finding>> {
    if let Some(name) = names.iter().find(|name| !is_file_name(name)) {
        let finding = Finding::new(&OUTPUT_UNWRITABLE, format!("`{name}` cannot be a file name"));
        return Err(finding.crd(crd.name()).help("correct the CRD's group and names").into());
    }
    Ok(names.iter().fold(directory.to_owned(), |path, name| path.join(name)))
}
