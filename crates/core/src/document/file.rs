//! One file: its text and its documents.

use std::path::{Path, PathBuf};

use super::objects::{Object, give_items_their_kind, list_items};
use super::syntax_errors::{explain, invalid};
use super::{dumps, rules};
use crate::finding::Finding;
use crate::yaml::{self, Document, Encoding, Piece};

/// Why a file could not be read. Boxed, since a finding is large for an error.
type Unreadable = Box<Finding>;

/// Below this, memory matters less than the time of a second reading.
const LARGE_BYTES: usize = 2 << 20;

/// A file's text, not yet parsed.
#[derive(Clone, Debug)]
pub struct Text {
    /// What findings call the file.
    pub path: PathBuf,
    pub text: String,
    pub encoding: Encoding,
}

impl Text {
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Result<Self, Unreadable> {
        let (text, encoding) = yaml::decode(bytes).map_err(|error| invalid(path, &error))?;
        Ok(Self { path: path.to_owned(), text, encoding })
    }

    /// The documents of the text. A Helm template gives a `file-is-template` finding.
    pub fn documents(&self) -> Result<Vec<Document>, Unreadable> {
        yaml::read(&self.text).map_err(|error| Box::new(explain(&self.path, &self.text, &error)))
    }

    /// Finds the syntax error of a large text in little memory, before it is read whole.
    pub fn check_if_large(&self) -> Result<(), Unreadable> {
        let checked = if self.text.len() > LARGE_BYTES { yaml::check(&self.text) } else { Ok(()) };
        checked.map_err(|error| Box::new(explain(&self.path, &self.text, &error)))
    }

    /// Fails on a list that is YAML, but damaged so that objects in it would pass unseen.
    pub fn check_lists(&self, documents: &[Document]) -> Result<(), Unreadable> {
        let damage = documents.iter().find_map(|document| dumps::damage(&self.path, document));
        damage.map_or(Ok(()), |finding| Err(Box::new(finding)))
    }

    /// A warning for each key that a mapping in this text's `documents` gives twice.
    pub fn repeated_keys(&self, documents: &[Document]) -> impl Iterator<Item = Finding> {
        documents.iter().flat_map(|document| &document.repeated_keys).map(|(key, line)| {
            let message = format!("`{key}` is given twice; kubectl keeps only this later value");
            Finding::new(&rules::KEY_REPEATED, message).file(&self.path).line(*line)
        })
    }

    pub fn parse(self) -> Result<File, Unreadable> {
        let documents = self.documents()?;
        self.into_file(documents)
    }

    /// A piece of this text, as a file of its own. `None` if the text has to be read whole.
    pub fn parse_piece(&self, piece: &Piece<'_>) -> Option<File> {
        let (text, documents) = piece.read()?;
        let file = self.with_text(text).into_file(documents).ok()?;
        (!piece.is_list() || list_items(&file.documents[0].value).is_some()).then_some(file)
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { path: self.path.clone(), text, encoding: self.encoding }
    }

    fn into_file(self, mut documents: Vec<Document>) -> Result<File, Unreadable> {
        self.check_lists(&documents)?;
        // `File::objects` would pass over these. A migration finds objects at any depth.
        if let Some(finding) = documents.iter().find_map(|it| dumps::bare_array(&self.path, it)) {
            return Err(Box::new(finding));
        }
        documents.iter_mut().for_each(|document| give_items_their_kind(&mut document.value));
        Ok(File { documents, source: self })
    }
}

/// A parsed file.
#[derive(Clone, Debug)]
pub struct File {
    pub source: Text,
    pub documents: Vec<Document>,
}

impl File {
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Each document, or in place of a `kind: List` its items.
    pub fn objects(&self) -> Vec<Object<'_>> {
        let mut objects = Vec::new();
        for document in &self.documents {
            Object { value: &document.value, layout: &document.layout }.unpack(&mut objects);
        }
        objects
    }

    /// A warning for each key that a mapping gives twice.
    pub fn repeated_keys(&self) -> impl Iterator<Item = Finding> {
        self.source.repeated_keys(&self.documents)
    }
}
