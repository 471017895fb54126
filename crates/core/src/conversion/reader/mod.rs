//! Reads objects of the old or the new shape into the new types, while a migration is under way.

mod client;
mod read;
mod requests;

use std::ops::{Deref, DerefMut};

#[doc(hidden)]
pub use serde;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::client::Layer;
use super::{Error, named_text};
use crate::document::CrdSet;
use crate::finding::Failure;
use crate::migration::Migration;
use crate::migration::overlay::record;
use crate::model::{CRD_KIND, Crd};

/// Migrations within one version, for a controller to read objects with.
///
/// [`migrating_client!`](crate::migrating_client) puts one inside a kube client.
#[derive(Clone, Debug)]
pub struct Reader {
    migrations: Vec<Migration>,
    /// Those that gave some of the migrations.
    crds: Vec<Crd>,
}

/// An object in the new types, whichever shape the cluster holds it in.
///
/// It is serialized in the shape in which it was read, with the edits made since. So a write moves
/// no value away from its owner, and fails rather than erase one that the migration drops.
#[derive(Clone, Debug)]
pub struct Migrated<T> {
    object: T,
    /// Only for an object that had the old shape.
    stored: Option<(&'static Reader, Value)>,
}

impl Reader {
    /// Reads the text of generated CRDs, which name their open migrations, or of migration files,
    /// oldest first. Those with a `toVersion` are passed over, since the API server converts
    /// between versions.
    pub fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let (mut migrations, mut crds) = (Vec::new(), Vec::new());
        for (index, text) in texts.into_iter().enumerate() {
            let text = named_text(&format!("text {}", index + 1), text.as_ref())?;
            if !text.text.contains(CRD_KIND) || Migration::parse(&text).is_ok() {
                migrations.extend(Migration::parse(&text).map_err(Error::of)?);
                continue;
            }
            let file = text.parse().map_err(|error| Error::of(Failure::from(error)))?;
            let found = CrdSet::of(file).complete().map_err(Error::of)?;
            if found.is_empty() {
                return Err(Error::of(format!("text {} holds no {CRD_KIND}", index + 1)));
            }
            for crd in found.into_iter().map(|file| file.crd) {
                let open = record::read(&crd).map_err(Error::of)?;
                crds.extend((!open.is_empty()).then_some(crd));
                migrations.extend(open.into_iter().map(|open| open.migration));
            }
        }
        migrations.retain(|migration| migration.target.to_version.is_none());
        Ok(Self { migrations, crds })
    }

    /// Reads one object. Where it has different values at an old and a new path, one that is only
    /// the default gives way, and otherwise the old one. A value that a step cannot take is left
    /// out, which [`Migrated::fault`] tells.
    pub fn read<T: DeserializeOwned>(&'static self, stored: Value) -> Result<Migrated<T>, Error> {
        let reading = self.reading(&stored);
        let object = T::deserialize(&reading.object).map_err(Error::of)?;
        Ok(Migrated { object, stored: (reading.object != stored).then_some((self, stored)) })
    }
}

impl<T> Migrated<T> {
    /// Why the object lacks a value that is stored. A controller should not act on such an object.
    pub fn fault(&self) -> Option<Error> {
        self.stored.as_ref().and_then(|(reader, stored)| reader.reading(stored).fault)
    }
}

impl<T> From<T> for Migrated<T> {
    fn from(object: T) -> Self {
        Self { object, stored: None }
    }
}

impl<T> Deref for Migrated<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T> DerefMut for Migrated<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.object
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for Migrated<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some((reader, stored)) = &self.stored else { return self.object.serialize(serializer) };
        use serde::ser::Error;
        let as_read = T::deserialize(&reader.reading(stored).object).and_then(serde_json::to_value);
        let now = serde_json::to_value(&self.object).map_err(Error::custom)?;
        let written = reader.write(stored, &as_read.map_err(Error::custom)?, now);
        written.map_err(Error::custom)?.serialize(serializer)
    }
}

/// What the type that `migrated!` declares is deserialized with.
#[doc(hidden)]
pub fn deserialize<'de, T: DeserializeOwned, D: serde::Deserializer<'de>>(
    reader: &'static Result<Reader, Error>,
    deserializer: D,
) -> Result<Migrated<T>, D::Error> {
    let reader = reader.as_ref().map_err(serde::de::Error::custom)?;
    reader.read(Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// Declares a kube resource that reads objects of the old or the new shape into the new types.
///
/// It is for objects that come through no client, as in an admission webhook. A controller needs
/// only [`migrating_client!`](crate::migrating_client).
///
/// Use it in place of the kind's own type in `Api`, `watcher` and `Controller`; it dereferences to
/// that type. It implements the `Resource` trait of your own `kube`, whichever release that is.
/// See [`Migrated`] for what it writes.
///
/// ```ignore
/// crdsmith_core::migrated! {
///     pub struct AnyTask(Task) = [include_str!("../move.yaml")];
/// }
///
/// let tasks: Api<AnyTask> = Api::all(client);
/// ```
#[macro_export]
macro_rules! migrated {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident($kind:ty) = $migrations:expr;) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        $visibility struct $name($crate::conversion::Migrated<$kind>);

        const _: () = {
            use ::std::borrow::Cow;
            use ::std::result::Result;
            use $crate::conversion::reader::serde;

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                    static READER: ::std::sync::LazyLock<
                        Result<$crate::conversion::Reader, $crate::conversion::Error>,
                    > = ::std::sync::LazyLock::new(|| $crate::conversion::Reader::new($migrations));
                    $crate::conversion::reader::deserialize(&READER, from).map(Self)
                }
            }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    serde::Serialize::serialize(&self.0, to)
                }
            }

            impl $name {
                /// Why the object lacks a value that is stored.
                #[allow(dead_code)]
                pub fn fault(&self) -> ::std::option::Option<$crate::conversion::Error> {
                    self.0.fault()
                }
            }

            impl ::std::convert::From<$kind> for $name {
                fn from(object: $kind) -> Self {
                    Self(object.into())
                }
            }

            impl ::std::ops::Deref for $name {
                type Target = $kind;

                fn deref(&self) -> &$kind {
                    &self.0
                }
            }

            impl ::std::ops::DerefMut for $name {
                fn deref_mut(&mut self) -> &mut $kind {
                    &mut self.0
                }
            }

            impl kube::Resource for $name {
                type DynamicType = ();
                type Scope = <$kind as kube::Resource>::Scope;

                fn kind(none: &()) -> Cow<'_, str> {
                    <$kind as kube::Resource>::kind(none)
                }

                fn group(none: &()) -> Cow<'_, str> {
                    <$kind as kube::Resource>::group(none)
                }

                fn version(none: &()) -> Cow<'_, str> {
                    <$kind as kube::Resource>::version(none)
                }

                fn plural(none: &()) -> Cow<'_, str> {
                    <$kind as kube::Resource>::plural(none)
                }

                fn meta(&self) -> &kube::core::ObjectMeta {
                    <$kind as kube::Resource>::meta(self)
                }

                fn meta_mut(&mut self) -> &mut kube::core::ObjectMeta {
                    <$kind as kube::Resource>::meta_mut(self)
                }
            }
        };
    };
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use pretty_assertions::assert_eq;
    use serde_json::json;

    use super::*;

    #[derive(Debug, Deserialize, Serialize)]
    struct Task {
        hosts: Vec<String>,
        pools: Vec<Pool>,
        note: Option<String>,
    }

    #[derive(Debug, Deserialize, Serialize)]
    struct Pool {
        name: String,
        size: Option<u32>,
    }

    static READER: LazyLock<Reader> = LazyLock::new(|| {
        let steps = "[wrapList: {path: hosts}, remove: {path: legacy}, \
                     move: {from: 'pools[].pod.size', to: 'pools[].size'}]";
        Reader::new([format!("{{version: 1, target: any, steps: {steps}}}")]).unwrap()
    });

    fn stored() -> Value {
        let pools = json!([
            {"name": "old", "pod": {"size": 1}}, {"name": "new", "size": 2},
            {"name": "both", "pod": {"size": 3}, "size": 4}, {"name": "neither"},
        ]);
        json!({"hosts": "a", "legacy": true, "pools": pools})
    }

    #[test]
    fn either_shape_is_read_and_written_back_as_it_was() {
        let mut task: Migrated<Task> = READER.read(stored()).unwrap();
        let sizes: Vec<_> = task.pools.iter().map(|pool| pool.size).collect();
        assert_eq!(
            (&task.hosts, sizes),
            (&vec!["a".into()], vec![Some(1), Some(2), Some(4), None])
        );
        assert_eq!(json!(task), stored());

        (task.note, task.pools[0].size) = (Some("edited".into()), Some(9));
        let mut expected = stored();
        (expected["note"], expected["pools"][0]["pod"]["size"]) = ("edited".into(), 9.into());
        assert_eq!(json!(task), expected);
    }

    #[test]
    fn a_write_that_would_erase_a_value_fails() {
        let mut task: Migrated<Task> = READER.read(stored()).unwrap();
        task.hosts.push("b".into());
        let mut expected = stored();
        expected["hosts"] = json!(["a", "b"]);
        assert_eq!(json!(task), expected);

        // The old shape holds only one host, and an edit in place would leave the old size.
        task.pools[0].size = None;
        let error = serde_json::to_value(&task).unwrap_err().to_string();
        assert!(error.contains("has no place for"), "{error}");
    }

    #[test]
    fn every_edit_reads_back() {
        let edits: [fn(&mut Task); 5] = [
            |task| task.hosts.push("b".into()),
            |task| task.pools[1].size = Some(9),
            |task| task.pools[2].size = None,
            |task| task.pools[3].size = Some(9),
            |task| task.pools.reverse(),
        ];
        for edit in edits {
            let mut lossless = stored();
            lossless.as_object_mut().unwrap().remove("legacy");
            lossless["pools"][2] = json!({"name": "both", "pod": {"size": 4}, "size": 4});
            let mut task: Migrated<Task> = READER.read(lossless).unwrap();
            edit(&mut task);
            assert_eq!(json!(*READER.read::<Task>(json!(task)).unwrap()), json!(*task));
        }
    }
}
