//! Reads objects of the old or the new shape into the new types, while a migration is under way.

use std::ops::{Deref, DerefMut};

#[doc(hidden)]
pub use serde;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edits::with_edits;
use super::place::Way;
use super::{Error, parse_all};
use crate::migration::{Change, Direction, Migration};

/// Migrations within one version, for a controller to read objects with.
///
/// [`migrated!`](crate::migrated) puts one behind a type that kube can list and watch.
#[derive(Clone, Debug)]
pub struct Reader {
    migrations: Vec<Migration>,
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
    /// Reads the text of migration files, oldest first. Those with a `toVersion` are passed over,
    /// since the API server converts between versions.
    pub fn new(migrations: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let mut migrations = parse_all(migrations)?;
        migrations.retain(|migration| migration.target.to_version.is_none());
        Ok(Self { migrations })
    }

    /// Reads one object. Where it has different values at an old and a new path, the new one counts.
    pub fn read<T: DeserializeOwned>(&'static self, stored: Value) -> Result<Migrated<T>, Error> {
        let migrated = self.migrated(&stored)?;
        let object = T::deserialize(&migrated).map_err(Error::of)?;
        Ok(Migrated { object, stored: (migrated != stored).then_some((self, stored)) })
    }

    fn way(&self, object: &Value) -> Way<'_> {
        let own =
            self.migrations.iter().filter(|one| one.target.matches(object, Direction::Forward));
        Way::forward(own.flat_map(|migration| &migration.steps))
    }

    fn migrated(&self, stored: &Value) -> Result<Value, Error> {
        Ok(self.way(stored).apply(stored).map_err(Error::of)?.object)
    }

    /// `stored`, with the edits that `object` has had since it was read from that.
    fn write<T>(&self, object: &T, stored: &Value) -> Result<Value, Error>
    where
        T: Serialize + DeserializeOwned,
    {
        let arrival = self.way(stored).apply(stored).map_err(Error::of)?;
        let (migrated, changes) = (arrival.object, arrival.account.changes);
        let as_read =
            T::deserialize(&migrated).and_then(serde_json::to_value).map_err(Error::of)?;
        let edited =
            with_edits(&migrated, &as_read, serde_json::to_value(object).map_err(Error::of)?);
        let old_shape = self.way(stored).edit(stored, |_| edited.clone());
        let reads_back = |old: &Value| self.migrated(old).is_ok_and(|read| read == edited);
        if let Some(old_shape) = old_shape.filter(reads_back) {
            return Ok(old_shape);
        }
        match changes.iter().find(|change| matches!(change, Change::Removed { .. })) {
            None => Ok(edited),
            Some(lost) => Err(Error::of(format!(
                "the edit needs the new shape, which has no place for {}; run `crdsmith migrate \
                 cluster` first",
                lost.origin()
            ))),
        }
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
        reader.write(&self.object, stored).map_err(serde::ser::Error::custom)?.serialize(serializer)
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
        let error = serde_json::to_value(&task).unwrap_err().to_string();
        assert!(error.contains("no place for legacy"), "{error}");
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
