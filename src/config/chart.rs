//! An entry of the config's `charts`.

use std::path::PathBuf;

use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::path::FieldPath;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::workloads::Target;
use super::workloads::{Selector, Workloads};
use crate::config::{Problem, Source, problem_at};

/// A Helm chart, what is generated for it, and what `chart check` proves about it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {dir: chart}")]
pub struct Chart {
    /// The directory that holds Chart.yaml.
    pub dir: PathBuf,
    /// The Rust type from which the chart's values.schema.json is written.
    pub values_type: Option<ValuesType>,
    /// A Markdown file that gets a table of the values between two comments.
    pub values_table: Option<PathBuf>,
    /// Checked-in output of `helm template`.
    #[serde(default)]
    pub rendered: Vec<RenderedFile>,
    /// The release name for `chart check` and `rendered`. The default is `release-name`.
    pub release: Option<String>,
    /// The namespace for `chart check` and `rendered`. The default is `default`.
    pub namespace: Option<String>,
    /// Values files for `chart check`, for instance to switch optional workloads on.
    #[serde(default)]
    pub values_files: Vec<PathBuf>,
    /// Values for `chart check`, over those files.
    #[serde(default)]
    pub values: Map<String, Value>,
    /// Values that must reach workloads.
    #[serde(default)]
    pub probes: Vec<Probe>,
    /// List items that workloads must have.
    #[serde(default)]
    pub require: Vec<Requirement>,
}

/// A type that derives JsonSchema.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ValuesType {
    /// A cargo package with a library target.
    pub package: String,
    /// The type's path inside it.
    #[serde(rename = "type")]
    pub path: String,
    /// The Cargo.toml of the package or its workspace, if it is not at or above the config.
    manifest_path: Option<PathBuf>,
    /// Cargo features to build the package with.
    #[serde(default)]
    features: Vec<String>,
    /// Build without the package's default features.
    #[serde(default)]
    no_default_features: bool,
    /// The version of k8s-openapi's types, for a library that selects no version feature.
    kube_version: Option<KubeVersion>,
}

impl ValuesType {
    pub fn as_source(&self) -> Source {
        let Self { package, path, manifest_path, features, no_default_features, kube_version } =
            self.clone();
        let (package, types) = (Some(package), vec![path]);
        Source {
            package,
            types,
            manifest_path,
            features,
            no_default_features,
            kube_version,
            ..Source::default()
        }
    }
}

/// One file of rendered manifests.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RenderedFile {
    /// Where they go.
    pub file: PathBuf,
    /// Replaces the chart's `release`.
    pub release: Option<String>,
    /// Replaces the chart's `namespace`.
    pub namespace: Option<String>,
    /// Values files, in order.
    #[serde(default)]
    pub values_files: Vec<PathBuf>,
    /// Values over those files.
    #[serde(default)]
    pub values: Map<String, Value>,
    /// Also writes the files of the chart's `crds/`.
    #[serde(default)]
    pub include_crds: bool,
}

/// Declares an entry with the keys of a `Target`. `#[serde(flatten)]` would cost a mistyped key its
/// line and its spelling hint.
macro_rules! with_target {
    ($(#[$doc:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        #[schemars(extend("oneOf" = [{"required": ["field"]}, {"required": ["podField"]}]))]
        pub struct $name {
            $($own)*
            /// A path from the root of each object.
            field: Option<FieldPath>,
            /// A path from each workload's pod spec, in place of `field`.
            pod_field: Option<FieldPath>,
            /// `all`, which is the default, or a list of kinds and names.
            #[serde(default)]
            workloads: Workloads,
            /// Workloads to leave out.
            #[serde(default)]
            except: Vec<Selector>,
        }

        impl $name {
            pub fn target(&self) -> Target<'_> {
                let Self { field, pod_field, workloads, except, .. } = self;
                Target { field: field.as_ref(), pod_field: pod_field.as_ref(), workloads, except }
            }
        }
    };
}

with_target! {
    /// A value, and where it must arrive.
    pub struct Probe {
        /// A path in the chart's values.
        pub value: FieldPath,
        /// The value to set. By default one is built from its schema, with every key filled.
        pub sample: Option<Value>,
        /// What must arrive, where the chart reshapes `sample` on purpose.
        pub expect: Option<Value>,
    }
}

with_target! {
    /// An item that a list must have with the default values.
    pub struct Requirement {
        /// The item; the rendered one may have further keys.
        pub item: Value,
    }
}

impl Chart {
    /// The files that rendering reads and `generate` never writes, relative to the config.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let rendered = self.rendered.iter().flat_map(|rendered| &rendered.values_files);
        let own = ["Chart.yaml", "values.yaml"].map(|name| self.dir.join(name));
        self.values_files.iter().chain(rendered).cloned().chain(own)
    }

    /// The key at fault and what is wrong, if the keys do not go together.
    pub fn problem(&self) -> Option<Problem> {
        if self.values_table.is_some() && self.values_type.is_none() {
            return problem_at(
                "valuesTable",
                "the table is made from a Rust type; add `valuesType`",
            );
        }
        let entry = |list: &str, index| FieldPath::root().key(list).index(index);
        let probes = self.probes.iter().map(Probe::target).enumerate();
        let required = self.require.iter().map(Requirement::target).enumerate();
        let mut targets = (probes.map(|(index, target)| (entry("probes", index), target)))
            .chain(required.map(|(index, target)| (entry("require", index), target)));
        if let Some((at, _)) = targets.find(|(_, it)| it.field.is_some() == it.pod_field.is_some())
        {
            return Some((at, "each entry needs exactly one of `field` and `podField`".into()));
        }
        let index = self.probes.iter().position(|probe| probe.value.keys().is_none())?;
        let message = format!(
            "`{}` must be a path of keys; to probe inside a list, name the list and give a `sample`",
            self.probes[index].value
        );
        Some((entry("probes", index).key("value"), message))
    }
}
