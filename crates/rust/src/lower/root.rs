//! What sets the root of a kind apart from other structs.

use std::rc::Rc;

use serde_json::json;

use super::Improvement;
use super::doc::Doc;
use super::envelope::Setting;
use super::marker::{Effect, Marker, Target};
use super::options::Options;
use super::report::{Fault, Report};
use super::rules::{MARKER_INEFFECTIVE, ROOT_INVALID};
use super::tree::{Field, Layer, Node, Object, Role, Shape, Site};
use crate::kubernetes::{API_VERSION_DESCRIPTION, KIND_DESCRIPTION};

/// The markers that are about the kind as a whole. Its module's come first.
#[derive(Default)]
pub struct KindMarkers(Vec<(Site, Marker)>);

impl KindMarkers {
    pub fn settings(&self) -> impl DoubleEndedIterator<Item = (Setting, &Site, &Marker)> {
        self.0.iter().filter_map(|(site, marker)| match marker.effect() {
            Effect::Envelope(setting) => Some((setting, site, marker)),
            _ => None,
        })
    }

    pub fn skips(&self) -> bool {
        self.settings().any(|(setting, ..)| setting == Setting::Skip)
    }

    pub fn makes_fields_optional(&self) -> bool {
        self.0.iter().any(|(_, it)| matches!(it.effect(), Effect::Presence { required: false, .. }))
    }

    fn take_from(&mut self, layer: &mut Layer) {
        let is_module = layer.role == Role::Module;
        let is_ours = |marker: &mut Marker| match is_module {
            true => marker.definition.targets == [Target::Kind, Target::Module],
            false => marker.definition.targets.contains(&Target::Kind),
        };
        let taken = layer.doc.markers.extract_if(.., is_ours);
        self.0.extend(taken.map(|marker| (layer.site.clone(), marker)));
    }
}

/// Takes the kind's markers out of `root`, and gives it `apiVersion`, `kind` and `metadata`.
pub fn prepare(
    root: &mut Node,
    is_derived: bool,
    options: Options,
    report: &mut Report,
) -> Option<KindMarkers> {
    let site = root.site();
    let Shape::Object(object) = &mut root.shape else {
        let fault = Fault::new(&ROOT_INVALID, "a kind has to be a struct with named fields");
        report.add(&site, fault.help("make this type the `spec` field of such a struct"));
        return None;
    };
    let mut markers = KindMarkers::default();
    let module = root.layers.iter_mut().find(|layer| layer.role == Role::Module);
    module.into_iter().for_each(|layer| markers.take_from(layer));
    let fields = Rc::make_mut(&mut object.fields);
    let spec = fields.iter_mut().find(|field| is_derived && field.key == "spec");
    let layers = spec.into_iter().flat_map(|spec| &mut spec.node.layers).chain(&mut root.layers);
    for layer in layers.filter(|layer| matches!(layer.role, Role::Type | Role::Kind)) {
        markers.take_from(layer);
    }
    if !options.has(Improvement::Descriptions) {
        return Some(markers);
    }
    for layer in &mut root.layers {
        layer.doc.description.take_if(|text| text.starts_with("Auto-generated derived type for "));
    }
    standard_field(fields, "apiVersion", Some(API_VERSION_DESCRIPTION), &site, report);
    standard_field(fields, "kind", Some(KIND_DESCRIPTION), &site, report);
    standard_field(fields, "metadata", None, &site, report);
    Some(markers)
}

/// Replaces whatever the struct declares under `key`, but for the markers on that field and the
/// limits on an object's name.
fn standard_field(
    fields: &mut Vec<Field>,
    key: &str,
    description: Option<&str>,
    root: &Site,
    report: &mut Report,
) {
    let declared = fields.extract_if(.., |field| field.key == key).last();
    let mut declared = declared.map(|field| field.node).unwrap_or_default();
    let mut layer = declared.layers.pop().unwrap_or_else(|| Layer::new(Role::Field, root.clone()));
    let is_metadata = key == "metadata";
    let ty = if is_metadata { "object" } else { "string" };
    layer.keywords = [("type".to_owned(), json!(ty))].into_iter().collect();
    layer.doc = Doc { description: description.map(str::to_owned), ..layer.doc };
    let is_lost = |marker: &mut Marker| {
        is_metadata && !matches!(marker.effect(), Effect::Presence { .. } | Effect::Patch)
    };
    for marker in layer.doc.markers.extract_if(.., is_lost) {
        let message = format!("{} has no effect on the root's `metadata`", marker.label());
        let help = "check `self.metadata.name` with an `XValidation` marker on the root type";
        report.add(
            &layer.site,
            Fault::new(&MARKER_INEFFECTIVE, message).line(marker.line).help(help),
        );
    }
    let shape = if is_metadata { name_limits(declared.shape) } else { Shape::Leaf };
    let node = Node { shape, layers: vec![layer], ..Node::default() };
    fields.push(Field { key: key.to_owned(), node, ..Field::default() });
}

/// The server lets a schema restrict `name` and `generateName`, and nothing else of `metadata`.
fn name_limits(metadata: Shape) -> Shape {
    const LIMITS: [&str; 6] =
        ["minLength", "maxLength", "pattern", "enum", "format", "x-kubernetes-validations"];
    let Shape::Object(Object { fields, .. }) = metadata else { return Shape::Leaf };
    let mut fields = Rc::unwrap_or_clone(fields);
    fields.retain(|Field { key, node, .. }| {
        let is_limited = LIMITS.iter().any(|limit| node.keyword(limit).is_some())
            || node.markers().any(|marker| !matches!(marker.effect(), Effect::Presence { .. }));
        is_limited && ["name", "generateName"].contains(&key.as_str())
    });
    for field in &mut fields {
        (field.needed, field.node.writes_null) = (false, false);
    }
    Shape::Object(Object { fields: fields.into(), ..Object::default() })
}
