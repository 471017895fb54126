//! A kind with two or three versions, and what each should show. It knows nothing of the engine.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cluster::fleet::{object_of, strings};

/// Each is a default in some version or in none. No test writes one.
const DEFAULTS: [(&str, &str); 5] = [
    ("size", "3"),
    ("fresh", "1"),
    ("protocol", "\"TCP\""),
    ("seconds", "3600"),
    ("retention", "\"3600s\""),
];

/// Versions are numbered from 0, and named from v1.
#[derive(Debug)]
pub struct Kind {
    pub last: usize,
    pub storage: usize,
    /// The first version with `seconds` in place of `retention`.
    pub retyped: usize,
    /// The first version with `target.port`, `pod.image` and `status.state`.
    pub moved: usize,
    /// The version that has each of `DEFAULTS`.
    defaulting: [usize; DEFAULTS.len()],
}

/// What users have written, in no version's shape.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub size: Value,
    pub image: Value,
    pub retention: Value,
    pub seconds: Value,
    /// Only the first version has it.
    pub legacy: Value,
    /// Only the last version has it.
    pub fresh: Value,
    pub rules: Vec<Rule>,
    /// Names, and zones that only the last version has.
    pub pools: Vec<(String, Value)>,
    pub phase: Value,
}

/// An item of a list that has no keys.
#[derive(Clone, Debug)]
pub struct Rule {
    pub host: String,
    pub port: u64,
    /// Only the first version has it, and the migration says that it may be lost.
    pub note: Value,
    /// Only the last version has it.
    pub flag: Value,
}

pub fn name(version: usize) -> String {
    format!("v{}", version + 1)
}

impl Kind {
    pub fn draw(random: &mut Rng) -> Self {
        let last = random.usize(1..=2);
        let [retyped, moved] = [(); 2].map(|()| random.usize(1..=last));
        let defaulting = DEFAULTS.map(|_| random.usize(..=last + 1));
        Self { last, storage: random.usize(..=last), retyped, moved, defaulting }
    }

    /// The webhook takes such a field only in the storage version.
    pub fn has_flags(&self, version: usize) -> bool {
        version == self.last && version == self.storage
    }

    pub fn steps_to(&self, version: usize) -> Vec<&'static str> {
        let mut steps = Vec::new();
        if version == 1 {
            steps.push("remove: {path: 'spec.rules[].note'}");
        }
        if version == self.retyped {
            steps.push(
                "convert: {from: spec.retention, to: spec.seconds, \
                 value: duration(self).getSeconds(), reverse: string(self) + 's'}",
            );
        }
        if version == self.moved {
            steps.extend([
                "move: {from: spec.image, to: spec.pod.image}",
                "move: {from: 'spec.rules[].port', to: 'spec.rules[].target.port'}",
                "move: {from: status.phase, to: status.state}",
            ]);
        }
        steps
    }

    pub fn version(&self, version: usize) -> Value {
        let (text, small) = (json!({"type": "string"}), json!({"type": "integer", "maximum": 10}));
        let [is_first, is_last, has_moved] =
            [version == 0, version == self.last, version >= self.moved];
        let only = |is_there: bool, schema: Value| if is_there { schema } else { Value::Null };
        let object = |mut fields: Value| {
            fields.as_object_mut().unwrap().retain(|_, schema| !schema.is_null());
            for ((key, default), at) in DEFAULTS.iter().zip(self.defaulting) {
                if let Some(schema) = fields.get_mut(key).filter(|_| at == version) {
                    schema["default"] = default.parse().unwrap();
                }
            }
            object_of(fields)
        };
        let port = json!({"type": "integer"});
        let rule = object(json!({
            "host": text, "protocol": text,
            "port": only(!has_moved, port.clone()),
            "target": only(has_moved, object_of(json!({"port": port}))),
            "note": only(is_first, small.clone()),
            "flag": only(self.has_flags(version), small.clone()),
        }));
        let mut pool = object(json!({"name": text, "zone": only(is_last, small.clone())}));
        pool["required"] = json!(["name"]);
        let spec = object(json!({
            "size": small,
            "owner": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
            "image": only(!has_moved, text.clone()),
            "pod": only(has_moved, strings(&["image"])),
            "retention": only(version < self.retyped, json!({"type": "string", "pattern": "^[0-9]+[smd]$"})),
            "seconds": only(version >= self.retyped, json!({"type": "integer", "minimum": 0})),
            "legacy": only(is_first, small.clone()),
            "fresh": only(is_last, small.clone()),
            "rules": {"type": "array", "items": rule},
            "pools": {
                "type": "array", "items": pool,
                "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
            },
        }));
        let status = strings(&[self.status_field(version)]);
        json!({
            "name": name(version), "served": true, "storage": version == self.storage,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": object_of(json!({"spec": spec, "status": status}))},
        })
    }

    pub fn status_field(&self, version: usize) -> &'static str {
        if version >= self.moved { "state" } else { "phase" }
    }

    pub fn spec(&self, version: usize, written: &Written) -> Value {
        let [is_first, is_last, has_moved] =
            [version == 0, version == self.last, version >= self.moved];
        let rule = |rule: &Rule| {
            json!({
                "host": rule.host, "port": (!has_moved).then_some(rule.port),
                "target": {"port": has_moved.then_some(rule.port)},
                "note": is_first.then_some(&rule.note),
                "flag": self.has_flags(version).then_some(&rule.flag),
            })
        };
        let pool =
            |(name, zone): &(String, Value)| json!({"name": name, "zone": is_last.then_some(zone)});
        plain(json!({
            "owner": "me", "size": written.size,
            "image": (!has_moved).then_some(&written.image),
            "pod": {"image": has_moved.then_some(&written.image)},
            "retention": (version < self.retyped).then_some(&written.retention),
            "seconds": (version >= self.retyped).then_some(&written.seconds),
            "legacy": is_first.then_some(&written.legacy),
            "fresh": is_last.then_some(&written.fresh),
            "rules": Value::from_iter(written.rules.iter().map(rule)),
            "pools": Value::from_iter(written.pools.iter().map(pool)),
        }))
    }
}

/// Without nulls, empty objects and defaults.
pub fn plain(value: Value) -> Value {
    let says_nothing = |key: &str, value: &Value| {
        value.is_null() || *value == json!({}) || DEFAULTS.contains(&(key, &value.to_string()))
    };
    match value {
        Value::Object(fields) => (fields.into_iter().map(|(key, value)| (key, plain(value))))
            .filter(|(key, value)| !says_nothing(key, value))
            .collect(),
        Value::Array(items) => items.into_iter().map(plain).collect(),
        other => other,
    }
}

impl Written {
    /// One edit that a client of this version can make. `serial` is new each time.
    pub fn edit(&mut self, kind: &Kind, version: usize, serial: u64, random: &mut Rng) {
        let mut small = |may: bool| {
            if may && random.u8(..4) > 0 { random.u64(4..=10).into() } else { Value::Null }
        };
        let [any, first, last, flag] =
            [true, version == 0, version == kind.last, kind.has_flags(version)].map(&mut small);
        let (rules, pools) = (self.rules.len(), self.pools.len());
        match random.u8(..13) {
            0 => self.size = any,
            1 => self.image = any.as_u64().map(|number| number.to_string()).into(),
            2 | 3 if version < kind.retyped => {
                let (count, unit) = (random.u64(1..10), random.usize(..3));
                self.retention = format!("{count}{}", ["s", "m", "d"][unit]).into();
                self.seconds = [Some(count), Some(count * 60), None][unit].into();
            }
            2 | 3 => (self.retention, self.seconds) = (format!("{serial}s").into(), serial.into()),
            4 | 5 if version == 0 => self.legacy = first,
            4 | 5 if version == kind.last => self.fresh = last,
            6 if rules > 0 => drop(self.rules.remove(random.usize(..rules))),
            7 if rules > 0 => {
                let rule = &mut self.rules[random.usize(..rules)];
                (rule.port, rule.note) = (serial, first);
            }
            8 => {
                self.rules.reverse();
                self.pools.reverse();
            }
            9 if pools > 0 => drop(self.pools.remove(random.usize(..pools))),
            9 | 10 => self.pools.insert(0, (format!("p{serial}"), last)),
            _ => {
                let rule = Rule { host: format!("h{serial}"), port: serial, note: first, flag };
                self.rules.insert(random.usize(..=rules), rule);
            }
        }
    }

    /// After a write that tampered with the annotation, takes over the fields that the writer could
    /// not see. It could have set those directly, in their own version.
    pub fn adopt(&mut self, kind: &Kind, writer: usize, specs: &[Value]) {
        let (first, last) = (&specs[0], &specs[kind.last]);
        if writer >= kind.retyped {
            self.retention = first["retention"].clone();
        }
        if writer != 0 {
            self.legacy = first["legacy"].clone();
            self.rules
                .iter_mut()
                .zip(0..)
                .for_each(|(it, at)| it.note = first["rules"][at]["note"].clone());
        }
        if writer != kind.last {
            self.fresh = last["fresh"].clone();
            self.rules
                .iter_mut()
                .zip(0..)
                .for_each(|(it, at)| it.flag = last["rules"][at]["flag"].clone());
            self.pools
                .iter_mut()
                .zip(0..)
                .for_each(|(it, at)| it.1 = last["pools"][at]["zone"].clone());
        }
    }
}
