//! The CRDs in a set of files.

use std::path::{Path, PathBuf};

use super::{File, Object, list_items, rules};
use crate::finding::{Failure, Finding};
use crate::model::{CRD_API_VERSION, CRD_KIND, Crd};
use crate::path::{FieldPath, Segment};
use crate::yaml::{Document, Node};

/// A CRD, and where it was read.
#[derive(Clone, Debug)]
pub struct CrdFile {
    pub crd: Crd,
    pub file: PathBuf,
    pub layout: Node,
}

impl CrdFile {
    /// Gives a finding this CRD's file and the line that it is about. With a `version`, its
    /// `path` names a field of that version's objects; without one, a field of the CRD itself.
    pub fn locate(&self, finding: Finding) -> Finding {
        let path = finding.path.clone().unwrap_or_default();
        let path = match &finding.version {
            Some(version) => self.schema_path(version, finding.path.as_ref()),
            None => path,
        };
        finding.file(&self.file).line(self.layout.line_of(&path))
    }

    fn schema_path(&self, version: &str, field: Option<&FieldPath>) -> FieldPath {
        let mut path = FieldPath::root().key("spec").key("versions");
        let versions = &self.crd.spec.versions;
        let Some(index) = versions.iter().position(|found| found.name == version) else {
            return path;
        };
        path.push(Segment::Index(index));
        let Some(field) = field else { return path };
        path = path.key("schema").key("openAPIV3Schema");
        for segment in field.segments() {
            path = match segment {
                Segment::Key(key) => path.key("properties").key(key),
                Segment::Values => path.key("additionalProperties"),
                _ => path.key("items"),
            };
        }
        path
    }
}

/// The CRDs of some files, and what kept others from being read.
#[derive(Debug, Default)]
pub struct CrdSet {
    pub crds: Vec<CrdFile>,
    /// Errors for files and CRDs that could not be read, and warnings about those that could.
    pub findings: Vec<Finding>,
    /// Documents of other kinds.
    pub skipped: usize,
}

impl CrdSet {
    pub fn of(file: File) -> Self {
        let mut set = Self { findings: file.repeated_keys().collect(), ..Self::default() };
        let path = &file.source.path;
        for Document { value, layout, .. } in file.documents {
            let whole = Object { value: &value, layout: &layout };
            if list_items(&value).is_some() {
                for item in whole.objects() {
                    set.add(decode(item), path, || item.layout.clone());
                }
            } else {
                // A large CRD's layout is costly to copy.
                set.add(decode(whole), path, || layout);
            }
        }
        set
    }

    fn add(
        &mut self,
        decoded: Result<Option<Crd>, Box<Finding>>,
        file: &Path,
        layout: impl FnOnce() -> Node,
    ) {
        match decoded {
            Ok(Some(crd)) => {
                self.crds.push(CrdFile { crd, file: file.to_owned(), layout: layout() })
            }
            Ok(None) => self.skipped += 1,
            Err(finding) => self.findings.push(finding.file(file)),
        }
    }

    pub fn unreadable(finding: Box<Finding>) -> Self {
        Self { findings: vec![*finding], ..Self::default() }
    }

    /// The CRDs, for commands that cannot go on unless every file was read.
    pub fn complete(self) -> Result<Vec<CrdFile>, Failure> {
        let errors: Vec<_> = self.findings.into_iter().filter(Finding::is_error).collect();
        if errors.is_empty() { Ok(self.crds) } else { Err(Failure(errors)) }
    }
}

impl FromIterator<CrdSet> for CrdSet {
    fn from_iter<I: IntoIterator<Item = CrdSet>>(sets: I) -> Self {
        let mut all = Self::default();
        for set in sets {
            all.crds.extend(set.crds);
            all.findings.extend(set.findings);
            all.skipped += set.skipped;
        }
        all
    }
}

/// `None` for another kind.
fn decode(object: Object<'_>) -> Result<Option<Crd>, Box<Finding>> {
    if object.kind() != CRD_KIND {
        return Ok(None);
    }
    let unreadable = |path: FieldPath, message: String| {
        let mut finding = Finding::new(&rules::CRD_UNREADABLE, message).line(object.line_of(&path));
        finding.crd = object.value["metadata"]["name"].as_str().map(str::to_owned);
        finding.path(path)
    };
    let found = object.api_version();
    if found != CRD_API_VERSION {
        let (message, help) = if found == "apiextensions.k8s.io/v1beta1" {
            let help = "move the schema under each of `spec.versions`, and set";
            (format!("this is a {found} CRD, which Kubernetes 1.22 removed"), help)
        } else {
            (format!("`{found}` is not the API version of a CRD"), "set")
        };
        let finding = unreadable(FieldPath::root().key("apiVersion"), message);
        return Err(finding.help(format!("{help} `apiVersion: {CRD_API_VERSION}`")).into());
    }
    Crd::from_value(object.value).map(Some).map_err(|error| {
        let help = "correct the value; text such as `on`, `no` or `1.0` needs quotes to stay text";
        unreadable(FieldPath::of_error(&error), error.inner().to_string()).help(help).into()
    })
}
