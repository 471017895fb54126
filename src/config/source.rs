//! An entry of `sources`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Conversion;
use crdsmith_core::path::FieldPath;
use crdsmith_rust::lower::{Improvement, Profile};
use crdsmith_rust::workspace::{BuildOptions, ReadMode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Problem, conversion, problem_at};

/// A cargo package with API types, a command that prints CRDs, or CRD files.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {package: api, types: [Widget]} or {files: crds}")]
#[schemars(extend("oneOf" = [
    {"required": ["package"], "anyOf": [{"required": ["types"]}, {"required": ["functions"]}]},
    {"required": ["command"]},
    {"required": ["files"]},
]))]
#[schemars(transform = add_alias)]
pub struct Source {
    /// A cargo package.
    pub package: Option<String>,
    /// The binary of the package that has the types, in place of its library or its main binary.
    pub bin: Option<String>,
    /// A program and its arguments, in place of a package. It runs in the config's directory,
    /// without a shell, and prints CRDs.
    pub command: Option<Vec<String>>,
    /// A file or directory of CRDs, in place of a package.
    pub files: Option<PathBuf>,
    /// The root types, as paths inside the package.
    #[serde(default)]
    pub types: Vec<String>,
    /// Functions without arguments, as paths inside the package. Each returns a CRD or a list of
    /// them, which are taken as they are.
    #[serde(default)]
    pub functions: Vec<String>,
    /// Root types that are left out on purpose, so that they raise no warning.
    #[serde(default)]
    pub skip_types: Vec<String>,
    /// Whose schema the types get. The default is `controller-gen`.
    #[serde(default)]
    pub profile: Profile,
    /// Differences from kube's schema to take on. `crdsmith improvements` lists them.
    #[serde(default)]
    pub improvements: Vec<Improvement>,
    /// Whether the types are read from their source or compiled. The default is `auto`.
    #[serde(default)]
    pub read: ReadMode,
    /// The Cargo.toml of the package or its workspace, if it is not at or above the config.
    pub manifest_path: Option<PathBuf>,
    /// Cargo features to build the package with.
    #[serde(default)]
    pub features: Vec<String>,
    /// Build without the package's default features.
    #[serde(default)]
    pub no_default_features: bool,
    /// The version of k8s-openapi's types, for a library that selects no version feature.
    pub kube_version: Option<KubeVersion>,
    /// The target triple to build for. Its programs have to run on this machine.
    pub target: Option<String>,
    /// Cuts descriptions to this many bytes. 0 drops them, and a negative number keeps them.
    pub max_desc_len: Option<i64>,
    /// The same for single subtrees. Where two cover a field, the deeper one holds.
    #[serde(default)]
    pub descriptions: Vec<DescriptionLimit>,
    /// Allows floats. The default is true.
    pub allow_dangerous_types: Option<bool>,
    /// Keeps the name, namespace, labels, annotations and finalizers of embedded ObjectMeta. The
    /// default is true.
    pub generate_embedded_object_meta: Option<bool>,
    /// Writes `spec.preserveUnknownFields`, for CRDs first installed as apiextensions v1beta1.
    #[serde(alias = "deprecatedV1beta1CompatibilityPreserveUnknownFields")]
    pub preserve_unknown_fields: Option<bool>,
    /// The version to store, by kind or CRD name. It overrides what the types say.
    #[serde(default)]
    pub storage_version: BTreeMap<String, String>,
    /// The order of `spec.versions`, by kind or CRD name. The default is by name.
    #[serde(default)]
    pub version_order: BTreeMap<String, Vec<String>>,
    /// Versions that no type gives, by kind or CRD name. They are taken from a file as they are.
    #[serde(default)]
    pub kept_versions: BTreeMap<String, KeptVersions>,
    /// Keys that are written although they only spell out a zero value, such as
    /// `spec.names.shortNames: []`, by kind or CRD name. `import --exact` sets it.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, BTreeMap<String, Value>>")]
    pub zero_values: BTreeMap<String, BTreeMap<FieldPath, Value>>,
    /// `spec.conversion`, by kind or CRD name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Value>")]
    #[schemars(extend("additionalProperties" = conversion::schema()))]
    pub conversion: BTreeMap<String, Conversion>,
}

/// Where a source's CRDs come from.
#[derive(PartialEq)]
pub enum SourceKind<'a> {
    Package(BuildOptions),
    Command { program: &'a str, arguments: &'a [String] },
    Files(&'a Path),
}

/// schemars leaves aliases out.
fn add_alias(schema: &mut schemars::Schema) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let description = "controller-gen's name for `preserveUnknownFields`.";
        properties.insert(
            "deprecatedV1beta1CompatibilityPreserveUnknownFields".to_owned(),
            json!({"description": description, "type": ["boolean", "null"]}),
        );
    }
}

/// Versions of one CRD that have no type.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {from: deploy/crd.yaml, versions: [v1alpha1]}")]
pub struct KeptVersions {
    /// A file that has the CRD. It may be an output.
    pub from: PathBuf,
    /// Their names.
    pub versions: Vec<String>,
}

/// How long descriptions may be below one field.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DescriptionLimit {
    /// A kind or CRD name. The default is every CRD of the source.
    pub kind: Option<String>,
    /// The field, such as `spec.template`.
    #[schemars(with = "String")]
    pub path: FieldPath,
    /// Cuts descriptions to this many bytes. 0 drops them, and a negative number keeps them.
    pub max_desc_len: i64,
}

impl Source {
    /// `problem` has made sure that the source is exactly one of these.
    pub fn kind(&self) -> SourceKind<'_> {
        match (self.command.as_deref(), &self.files) {
            (Some([program, arguments @ ..]), _) => SourceKind::Command { program, arguments },
            (_, Some(files)) => SourceKind::Files(files),
            _ => SourceKind::Package(BuildOptions {
                package: self.package.clone().unwrap_or_default(),
                bin: self.bin.clone(),
                manifest_path: self.manifest_path.clone(),
                features: self.features.clone(),
                no_default_features: self.no_default_features,
                target: self.target.clone(),
                kube_version: self.kube_version,
                read: self.read,
            }),
        }
    }

    /// The key at fault and what is wrong, if the keys do not go together.
    pub(super) fn problem(&self) -> Option<Problem> {
        let zeroes = [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})];
        let mut spelled_out = self.zero_values.values().flat_map(BTreeMap::values);
        if let Some(value) = spelled_out.find(|value| !zeroes.contains(value)) {
            let message = format!("`{value}` is not a zero value; set it with a marker");
            return problem_at("zeroValues", message);
        }
        if !self.improvements.is_empty() && self.profile != Profile::Kube {
            let message = "`improvements` apply to `profile: kube`, since the default profile has \
                           them all; add that key, or remove this one";
            return problem_at("improvements", message);
        }
        let package_keys = [
            ("types", !self.types.is_empty()),
            ("functions", !self.functions.is_empty()),
            ("bin", self.bin.is_some()),
            ("skipTypes", !self.skip_types.is_empty()),
            ("profile", self.profile != Profile::default()),
            ("read", self.read != ReadMode::default()),
            ("manifestPath", self.manifest_path.is_some()),
            ("features", !self.features.is_empty()),
            ("noDefaultFeatures", self.no_default_features),
            ("kubeVersion", self.kube_version.is_some()),
            ("target", self.target.is_some()),
            ("allowDangerousTypes", self.allow_dangerous_types.is_some()),
            ("generateEmbeddedObjectMeta", self.generate_embedded_object_meta.is_some()),
        ];
        let origins = [
            ("package", self.package.is_some()),
            ("command", self.command.is_some()),
            ("files", self.files.is_some()),
        ];
        let origins: Vec<_> =
            origins.into_iter().filter(|(_, set)| *set).map(|(key, _)| key).collect();
        match origins[..] {
            [] => problem_at("package", "a source needs `package`, `command` or `files`"),
            [one, other, ..] => problem_at(
                other,
                format!("a source has `{one}` or `{other}`, not both; make it two sources"),
            ),
            ["package"] if self.types.is_empty() && self.functions.is_empty() => problem_at(
                "types",
                "list the package's root types under `types`; `crdsmith init` finds them",
            ),
            ["package"] if self.types.is_empty() && !self.improvements.is_empty() => problem_at(
                "improvements",
                "`improvements` apply to `types`; what `functions` return is taken as it is",
            ),
            ["package"] => None,
            ["command"] if self.command.iter().all(Vec::is_empty) => problem_at(
                "command",
                "give a program and its arguments, as in `[cargo, run, --bin, crdgen]`",
            ),
            [origin] => {
                let (key, _) = package_keys.into_iter().find(|(_, set)| *set)?;
                problem_at(
                    key,
                    format!("`{key}` applies to a `package`, not to `{origin}`; remove it"),
                )
            }
        }
    }
}
