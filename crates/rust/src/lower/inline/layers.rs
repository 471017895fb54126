//! Gives each declaration of a node its own doc comment back.

use serde_json::Value;

use super::declarations::Declaration;
use crate::lower::doc::{Doc, read_doc, without_markers};
use crate::lower::tree::{Keywords, Layer, Role, Site};

/// What schemars says about a node, besides its shape.
pub struct Inferred<'a> {
    pub keywords: Keywords,
    /// The declaration that the node has when the source shows none.
    pub site: &'a Site,
    pub role: Role,
    /// The text is Kubernetes' own, and holds no markers.
    pub verbatim: bool,
    /// A struct that flattens another and has no doc comment is given the other's.
    pub may_be_borrowed: bool,
    /// Title and description stay keywords, as schemars wrote them but for marker lines.
    pub keeps_prose: bool,
}

pub fn layer(declaration: &Declaration) -> Layer {
    let mut doc = Doc::from_source(declaration.docs);
    doc.description = doc.description.filter(|_| declaration.describes);
    Layer { doc, ..Layer::new(declaration.role, declaration.site.clone()) }
}

/// The layers of `declarations`, innermost first, after one that holds the keywords.
pub fn layers(declarations: &[Declaration], mut inferred: Inferred) -> Vec<Layer> {
    let site = declarations.last().map_or(inferred.site, |declaration| &declaration.site);
    let mut base = Layer::new(inferred.role, site.clone());
    let mut layers: Vec<Layer> = declarations.iter().map(layer).collect();
    let text = inferred.keywords.remove("description");
    let text = text.as_ref().and_then(Value::as_str).unwrap_or_default();
    let title = inferred.keywords.get("title").and_then(Value::as_str);
    let written: Vec<_> = declarations.iter().map(as_schemars_splits_it).collect();
    if inferred.keeps_prose {
        let prose = if inferred.verbatim { text.to_owned() } else { without_markers(text) };
        inferred.keywords.extend((!prose.is_empty()).then(|| ("description".into(), prose.into())));
    } else if written.iter().any(|(heading, _)| heading.is_some() && heading.as_deref() == title) {
        inferred.keywords.remove("title");
    }
    let replaced = declarations.iter().position(|declaration| {
        declaration.docs.incomplete || declaration.attributes.schemars.has("description")
    });
    let documented = declarations.iter().position(|it| it.is_derived && !it.docs.lines.is_empty());
    if text.is_empty() || written.iter().any(|(_, body)| is_same_text(body, text)) {
        if let Some(at) = replaced.filter(|_| text.is_empty()) {
            layers[at].doc.description = None;
        }
    } else if inferred.verbatim {
        base.doc = Doc::verbatim(text);
    } else if let Some(at) = replaced.or(documented) {
        let mut doc = read_doc(text);
        let known = &mut layers[at].doc;
        doc.markers.retain(|new| {
            !known.markers.iter().any(|old| old.label() == new.label() && old.value == new.value)
        });
        doc.faults.retain(|new| !known.faults.iter().any(|old| old.message == new.message));
        known.description = doc.description;
        known.markers.append(&mut doc.markers);
        known.faults.append(&mut doc.faults);
        known.since_0_23.append(&mut doc.since_0_23);
    } else if !inferred.may_be_borrowed {
        base.doc = read_doc(text);
    }
    base.keywords = inferred.keywords;
    std::iter::once(base).chain(layers.into_iter().rev()).collect()
}

/// The heading that schemars makes a title of, and the rest.
fn as_schemars_splits_it(declaration: &Declaration) -> (Option<String>, String) {
    let lines = declaration.docs.lines.iter().map(|line| line.text.as_str());
    let text = lines.collect::<Vec<_>>().join("\n");
    let text = text.trim();
    if !text.starts_with('#') {
        return (None, text.to_owned());
    }
    let (heading, body) = text.split_once('\n').unwrap_or((text, ""));
    (Some(heading.trim_start_matches('#').trim().to_owned()), body.to_owned())
}

/// Versions of schemars differ in the white space that they keep.
fn is_same_text(a: &str, b: &str) -> bool {
    a.lines().map(str::trim_ascii).eq(b.lines().map(str::trim_ascii))
        || a.split_whitespace().eq(b.split_whitespace())
}
