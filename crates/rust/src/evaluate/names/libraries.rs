//! The libraries whose behaviour is built in, and the names that they offer.

use super::Namespace;
use crate::evaluate::Reader;
use crate::evaluate::cargo::PackageId;
use crate::evaluate::decline::{EvalResult, Explain, decline};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Std,
    Serde,
    SerdeJson,
    SerdeRepr,
    SerdeWith,
    HumantimeSerde,
    Schemars,
    Kube,
    Chrono,
    Jiff,
    Uuid,
    Url,
    IndexMap,
    /// Any other crate of procedural macros.
    Macros,
}

#[derive(Clone, Debug)]
pub struct External {
    pub library: Library,
    pub package: Option<PackageId>,
    /// From the crate's root.
    pub path: Vec<String>,
}

impl Library {
    pub(super) fn of_package(name: &str) -> Option<Self> {
        Some(match name {
            "serde" | "serde_core" | "serde_derive" => Self::Serde,
            "serde_json" => Self::SerdeJson,
            "serde_repr" => Self::SerdeRepr,
            "serde_with" | "serde_with_macros" => Self::SerdeWith,
            "humantime-serde" => Self::HumantimeSerde,
            "schemars" | "schemars_derive" => Self::Schemars,
            "kube" | "kube-core" | "kube-derive" | "kube-client" | "kube-runtime" => Self::Kube,
            "chrono" => Self::Chrono,
            "jiff" => Self::Jiff,
            "uuid" => Self::Uuid,
            "url" => Self::Url,
            "indexmap" => Self::IndexMap,
            _ => return None,
        })
    }
}

fn among(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}

impl PartialEq for External {
    fn eq(&self, other: &Self) -> bool {
        self.is(other.library, other.name())
    }
}

impl External {
    pub fn new(library: Library, name: &str) -> Self {
        Self { library, package: None, path: vec![name.to_owned()] }
    }

    /// Within each library, the names that matter here are unique.
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn is(&self, library: Library, name: &str) -> bool {
        self.library == library && self.name() == name
    }

    pub(super) fn in_prelude(name: &str, space: Namespace) -> Option<Self> {
        let names = match space {
            Namespace::Type => {
                "Box Clone Copy Default Eq From Into Option Ord PartialEq PartialOrd Result Send \
                 Sized String Sync ToOwned ToString Vec bool char f32 f64 \
                 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize"
            }
            Namespace::Value => "None Some",
            Namespace::Macro => {
                "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd compile_error concat \
                 env format include_str matches module_path thread_local vec"
            }
        };
        among(names, name).then(|| Self::new(Library::Std, name))
    }

    pub(super) fn with(&self, name: &str) -> Self {
        Self { path: [&self.path[..], &[name.to_owned()]].concat(), ..*self }
    }
}

impl Reader<'_> {
    /// Whether `module::*` imports this name. No module of these libraries has a name of the
    /// prelude that matters here, but an enum's variants may.
    pub(super) fn glob_imports(&self, module: &External, name: &str) -> EvalResult<bool> {
        let is_core = module.package.is_some_and(|id| self.graph.packages[id].name == "kube-core");
        let within = is_core.then_some("core").into_iter();
        let path: Vec<_> = within.chain(module.path.iter().map(String::as_str)).collect();
        let names = match (module.library, path.as_slice()) {
            (Library::Std, ["borrow"]) => "Cow",
            (Library::Std, ["collections"]) => "BTreeMap BTreeSet HashMap HashSet VecDeque",
            (Library::Std, ["net"]) => "IpAddr Ipv4Addr Ipv6Addr SocketAddr",
            (Library::Std, ["num"]) if name.starts_with("NonZero") => name,
            (Library::Std, ["path"]) => "PathBuf",
            (Library::Std, ["sync"]) => "Arc",
            (Library::Std, ["time"]) => "Duration",
            (Library::Serde, []) => "Deserialize Serialize",
            (Library::SerdeJson, []) => "Map Value json",
            (Library::SerdeRepr, []) => "Deserialize_repr Serialize_repr",
            (Library::SerdeWith, []) => {
                "As DisplayFromStr apply serde_as serde_conv skip_serializing_none with_prefix \
                 with_suffix"
            }
            (Library::Schemars, []) => {
                "JsonSchema JsonSchema_repr Schema SchemaGenerator json_schema schema_for"
            }
            (Library::Kube, []) => "CustomResource KubeSchema",
            (Library::Kube, ["api"]) => "ListMeta ObjectMeta",
            (Library::Kube, ["core"]) => {
                "Duration ListMerge ListMeta MapMerge Message ObjectMeta Reason Rule StructMerge \
                 cel"
            }
            (Library::Kube, ["core", "cel"]) => {
                "ListMerge MapMerge MergeStrategy Message Reason Rule StructMerge"
            }
            (Library::Chrono, [] | ["prelude"]) => "DateTime NaiveDate NaiveDateTime NaiveTime",
            _ => "",
        };
        let spaces = [Namespace::Type, Namespace::Value, Namespace::Macro];
        let is_ordinary = spaces.iter().any(|it| External::in_prelude(name, *it).is_some())
            || !name.starts_with(char::is_uppercase);
        let is_opaque =
            module.library == Library::Macros || module.name().starts_with(char::is_uppercase);
        if among(names, name) || (is_ordinary && !is_opaque) {
            return Ok(among(names, name));
        }
        let package = module.package.map_or("std", |id| &self.graph.packages[id].name);
        let path = [&[package.replace('-', "_")], &module.path[..]].concat().join("::");
        decline(format!("`{name}` may come from `{path}::*`, whose names are not all known"))
            .help("import what is needed by name")
    }
}
