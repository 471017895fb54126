//! An object as a set of values, and its two shapes. It shares no code with the engine.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Replicas,
    Image,
    Timeout,
    Mode,
    Team,
    Zone,
    Ports,
    Size,
    Priority,
}

use Field::*;

pub const FIELDS: [Field; 9] = [Replicas, Image, Timeout, Mode, Team, Zone, Ports, Size, Priority];

/// A number stands for each value.
pub type Values = BTreeMap<Field, u32>;

pub fn draw(random: &mut Rng) -> Values {
    let mut values: Values = FIELDS.into_iter().map(|field| (field, random.u32(2..999))).collect();
    values.retain(|_, _| random.bool());
    values
}

impl Field {
    pub fn step(self) -> Option<&'static str> {
        Some(match self {
            Replicas => "move: {from: spec.pod.replicas, to: spec.replicas}",
            Image => "move: {from: spec.img, to: spec.container.image}",
            Timeout => {
                "convert: {from: spec.timeout, to: spec.drain.seconds, value: duration(self).getSeconds()}"
            }
            Mode => "mapValues: {path: spec.mode, values: {fast: Fast, slow: Slow}}",
            Team => "move: {from: spec.team, to: metadata.labels.team}",
            Zone => "wrapList: {path: spec.zone}",
            Ports => "move: {from: 'spec.ports[].number', to: 'spec.ports[].port'}",
            Size => "default: {path: spec.size, value: 1}",
            Priority => return None,
        })
    }

    /// The pointer and the value, in the old or the new shape.
    pub fn written(self, n: u32, is_new: bool) -> (&'static str, Value) {
        match (self, is_new) {
            (Replicas, false) => ("/spec/pod/replicas", n.into()),
            (Replicas, true) => ("/spec/replicas", n.into()),
            (Image, false) => ("/spec/img", format!("i{n}").into()),
            (Image, true) => ("/spec/container/image", format!("i{n}").into()),
            (Timeout, false) => ("/spec/timeout", format!("{n}m").into()),
            (Timeout, true) => ("/spec/drain/seconds", (n * 60).into()),
            (Mode, false) => ("/spec/mode", ["fast", "slow"][n as usize % 2].into()),
            (Mode, true) => ("/spec/mode", ["Fast", "Slow"][n as usize % 2].into()),
            (Team, false) => ("/spec/team", format!("t{n}").into()),
            (Team, true) => ("/metadata/labels/team", format!("t{n}").into()),
            (Zone, false) => ("/spec/zone", format!("z{n}").into()),
            (Zone, true) => ("/spec/zone", json!([format!("z{n}")])),
            (Ports, false) => ("/spec/ports", json!([{"number": n}, {"number": n + 1}])),
            (Ports, true) => ("/spec/ports", json!([{"port": n}, {"port": n + 1}])),
            (Size, _) => ("/spec/size", n.into()),
            (Priority, _) => ("/spec/pod/priority", n.into()),
        }
    }
}

/// Every object has this, so that its `spec` is never empty.
const ALWAYS: &str = "/spec/owner";

pub fn old_object(values: &Values) -> Value {
    let mut object =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    let written = values.iter().map(|(field, n)| field.written(*n, false));
    for (pointer, value) in written.chain([(ALWAYS, "us".into())]) {
        *pointer.split('/').skip(1).fold(&mut object, |parent, key| &mut parent[key]) = value;
    }
    object
}

/// What `leaves` has to give once these fields are migrated.
pub fn new_leaves(values: &Values, migrated: &[Field]) -> BTreeMap<String, Value> {
    let default = migrated.contains(&Size).then(|| Size.written(1, true));
    let own = values.iter().map(|(field, n)| field.written(*n, migrated.contains(field)));
    let all = default.into_iter().chain(own).chain([(ALWAYS, "us".into())]);
    all.map(|(pointer, value)| (pointer.to_owned(), value)).collect()
}

/// Each scalar and list of the spec and the labels, by pointer.
pub fn leaves(object: &Value) -> BTreeMap<String, Value> {
    let mut pending = vec![
        ("/spec".to_owned(), &object["spec"]),
        ("/metadata/labels".into(), &object["metadata"]["labels"]),
    ];
    let mut found = BTreeMap::new();
    while let Some((pointer, value)) = pending.pop() {
        match value {
            Value::Object(fields) => {
                pending.extend(fields.iter().map(|(key, it)| (format!("{pointer}/{key}"), it)))
            }
            Value::Null => {}
            _ => drop(found.insert(pointer, value.clone())),
        }
    }
    found
}
