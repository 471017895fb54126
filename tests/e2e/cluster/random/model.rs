//! A kind that changes from release to release. It knows where each value belongs in each, and so
//! judges objects without the engine.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cluster::fleet::object_of;

/// Where fields can be: in the spec, in the items of a map list, or in those of an atomic list.
const LISTS: [Option<&str>; 3] = [None, Some("keyed"), Some("plain")];
const ITEMS: usize = 2;

/// One field, as one release has it.
#[derive(Clone, Debug)]
pub struct Field {
    list: Option<&'static str>,
    parent: Option<&'static str>,
    name: String,
    is_label: bool,
    /// Each value is a stem, and this.
    suffix: usize,
    is_enum: bool,
    is_wrapped: bool,
    is_required: bool,
    is_removed: bool,
    default: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Release {
    fields: Vec<Field>,
    /// From the release before.
    pub steps: Vec<String>,
}

/// A value that a user saw: the field's number, the item's, and the value's stem.
pub type Seen = (usize, usize, String);

fn parent(random: &mut Rng) -> Option<&'static str> {
    random.choice([None, None, Some("p"), Some("q")]).unwrap()
}

impl Field {
    fn path(&self) -> String {
        if self.is_label {
            return format!("metadata.labels.{}", self.name);
        }
        let list = self.list.map(|list| format!("{list}[]"));
        let parts = [Some("spec"), list.as_deref(), self.parent, Some(&self.name)];
        parts.into_iter().flatten().collect::<Vec<_>>().join(".")
    }

    fn items(&self) -> std::ops::Range<usize> {
        0..if self.list.is_some() { ITEMS } else { 1 }
    }

    fn in_object<'a>(&self, object: &'a Value, item: usize) -> &'a Value {
        let spec = if self.is_label { &object["metadata"]["labels"] } else { &object["spec"] };
        let holder = self.list.map_or(spec, |list| &spec[list][item]);
        &self.parent.map_or(holder, |parent| &holder[parent])[&self.name]
    }

    fn value(&self, stem: &str) -> Value {
        let text = json!(format!("{stem}-{}", self.suffix));
        if self.is_wrapped { json!([text]) } else { text }
    }

    fn stem(&self, number: usize, random: &mut Rng) -> String {
        format!("f{number}v{}", if self.is_enum { random.u32(..2) } else { random.u32(..) })
    }

    fn draw_default(&mut self, number: usize, random: &mut Rng) {
        self.default = (!self.is_required && !self.is_label && random.bool())
            .then(|| self.stem(number, random));
    }
}

impl Release {
    pub fn first(random: &mut Rng) -> Self {
        let field = |number| {
            let mut field = Field {
                list: random.choice(LISTS).unwrap(),
                parent: parent(random),
                name: format!("f{number}"),
                is_label: false,
                suffix: 0,
                is_enum: random.u8(..4) == 0,
                is_wrapped: false,
                is_required: random.u8(..4) == 0,
                is_removed: false,
                default: None,
            };
            field.draw_default(number, random);
            field
        };
        Self { fields: (0..5).map(field).collect(), steps: Vec::new() }
    }

    /// Changes the first field, so that chains are common, and some others.
    pub fn next(&self, random: &mut Rng) -> Self {
        let (mut fields, mut steps) = (self.fields.clone(), Vec::new());
        for (number, field) in fields.iter_mut().enumerate() {
            let path = field.path();
            match random.u8(..6) {
                _ if field.is_removed || (number > 0 && random.bool()) => {}
                0 if !field.is_wrapped && !field.is_label => {
                    field.is_wrapped = true;
                    steps.push(format!("wrapList: {{path: '{path}'}}"));
                }
                1 if field.parent.is_none() && number > 0 => {
                    field.is_removed = true;
                    steps.push(format!("remove: {{path: '{path}'}}"));
                }
                2 | 3 if field.is_enum && !field.is_wrapped => {
                    let (old, new) = (field.suffix, field.suffix + 1);
                    let values =
                        [0, 1].map(|it| format!("f{number}v{it}-{old}: f{number}v{it}-{new}"));
                    field.suffix = new;
                    steps.push(format!(
                        "mapValues: {{path: '{path}', values: {{{}}}}}",
                        values.join(", ")
                    ));
                }
                _ => {
                    let fits_label =
                        field.list.is_none() && !field.is_wrapped && !field.is_required;
                    field.is_label = fits_label && random.bool();
                    field.parent = parent(random).filter(|_| !field.is_label);
                    field.name.push('x');
                    field.draw_default(number, random);
                    steps.push(format!("move: {{from: '{path}', to: '{}'}}", field.path()));
                }
            }
        }
        Self { fields, steps }
    }

    pub fn has_default_in_new_form(&self) -> bool {
        let is_new = |field: &Field| field.is_wrapped || field.suffix > 0;
        self.present().any(|(_, field)| is_new(field) && field.default.is_some())
    }

    pub fn without_defaults(&self) -> Self {
        let mut release = self.clone();
        release.fields.iter_mut().for_each(|field| field.default = None);
        release
    }

    pub fn schema(&self) -> Value {
        let text = json!({"type": "string"});
        let mut item = object_of(json!({"name": text}));
        item["required"] = json!(["name"]);
        let plain = json!({"type": "array", "items": item});
        let mut keyed = plain.clone();
        keyed["x-kubernetes-list-type"] = "map".into();
        keyed["x-kubernetes-list-map-keys"] = json!(["name"]);
        let mut spec = object_of(json!({"keyed": keyed, "plain": plain}));
        for (number, field) in self.present().filter(|(_, it)| !it.is_label) {
            let mut leaf = text.clone();
            if field.is_enum {
                leaf["enum"] = json!([0, 1].map(|it| format!("f{number}v{it}-{}", field.suffix)));
            }
            if field.is_wrapped {
                leaf = json!({"type": "array", "items": leaf});
            }
            if let Some(stem) = &field.default {
                leaf["default"] = field.value(stem);
            }
            let mut node = match field.list {
                Some(list) => &mut spec["properties"][list]["items"],
                None => &mut spec,
            };
            for key in field.parent.into_iter().chain([field.name.as_str()]) {
                let mut required = node["required"].as_array().cloned().unwrap_or_default();
                if field.is_required && !required.contains(&key.into()) {
                    required.push(key.into());
                    node["required"] = required.into();
                }
                node["type"] = "object".into();
                node = &mut node["properties"][key];
            }
            *node = leaf;
        }
        spec
    }

    fn present(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|(_, field)| !field.is_removed)
    }

    /// Gives `object` a new spec and new labels.
    pub fn draw(&self, object: &mut Value, random: &mut Rng) {
        let items = json!([{"name": "a"}, {"name": "b"}]);
        object["spec"] = json!({"keyed": items, "plain": items});
        object["metadata"]["labels"] = json!({});
        for (number, field) in self.present() {
            for item in field.items() {
                if field.is_required || random.bool() {
                    let holder = match field.list {
                        Some(list) => &mut object["spec"][list][item],
                        None if field.is_label => &mut object["metadata"]["labels"],
                        None => &mut object["spec"],
                    };
                    let keys = field.parent.into_iter().chain([field.name.as_str()]);
                    *keys.fold(holder, |node, key| &mut node[key]) =
                        field.value(&field.stem(number, random));
                }
            }
        }
    }

    /// The values of an object of this release.
    pub fn seen_in(&self, object: &Value) -> Vec<Seen> {
        let of_field = |(number, field): (usize, &Field)| {
            let stem = |item| {
                let value = field.in_object(object, item);
                let text = value.get(0).unwrap_or(value).as_str()?;
                Some((number, item, text.split_once('-')?.0.into()))
            };
            field.items().filter_map(stem).collect::<Vec<_>>()
        };
        self.present().flat_map(of_field).collect()
    }

    /// Those of `seen` that no migration up to this release removes.
    pub fn kept<'a>(&self, seen: &'a [Seen]) -> impl Iterator<Item = &'a Seen> {
        seen.iter().filter(|(number, ..)| !self.fields[*number].is_removed)
    }

    /// The first value that `object` does not have where, and as, this release wants it.
    pub fn misplaced(&self, seen: &[Seen], object: &Value) -> Option<String> {
        self.kept(seen).find_map(|(number, item, stem)| {
            let field = &self.fields[*number];
            let is_there = *field.in_object(object, *item) == field.value(stem);
            (!is_there)
                .then(|| format!("{} of item {item} is not {}", field.path(), field.value(stem)))
        })
    }
}
