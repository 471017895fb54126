//! An entry of `outputs`.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Component, Path, PathBuf};

use crdsmith_core::apiserver::go::names;
use crdsmith_core::path::FieldPath;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Config, Problem, header_problem, problem_at};

/// One place that generated files go to. It has one of `dir`, `file`, `reference`, `jsonSchemas`,
/// `rbac`, `webhooks` and `service`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[serde(expecting = "a map such as {dir: generated}")]
#[schemars(extend("oneOf" = [
    {"required": ["dir"]},
    {"required": ["file"]},
    {"required": ["reference"]},
    {"required": ["jsonSchemas"]},
    {"required": ["rbac"]},
    {"required": ["webhooks"]},
    {"required": ["service"]},
]))]
pub struct Output {
    /// A directory that gets one `<group>_<plural>.yaml` per CRD.
    dir: Option<PathBuf>,
    /// One file that gets every CRD.
    file: Option<PathBuf>,
    /// A directory that gets a Markdown API reference per CRD.
    reference: Option<PathBuf>,
    /// A directory that gets `<group>/<kind>_<version>.json`, for editors and kubeconform.
    json_schemas: Option<PathBuf>,
    /// One file that gets the roles of the workspace's `+kubebuilder:rbac` markers.
    rbac: Option<PathBuf>,
    /// One file that gets the configurations of the workspace's `+kubebuilder:webhook` markers.
    webhooks: Option<PathBuf>,
    /// One file that gets the Service of the `operator`'s conversion webhook.
    service: Option<PathBuf>,
    /// For `service`: labels of the operator's pods.
    #[serde(default)]
    pub selector: BTreeMap<String, String>,
    /// For `service`: the port on which the operator listens. The default is 9443.
    pub target_port: Option<NonZeroU16>,
    /// For `rbac`: the role of markers that name none. The default is `manager-role`.
    pub role_name: Option<String>,
    /// For `rbac` and `webhooks`: only the markers of these cargo packages. The default is all.
    #[serde(default)]
    pub packages: Vec<String>,
    /// For `rbac` and `webhooks`: the workspace's Cargo.toml, if it is not at or above the config.
    pub manifest_path: Option<PathBuf>,
    /// Only these, by kind or CRD name. The default is all.
    #[serde(default)]
    pub kinds: Vec<String>,
    /// Other file names in `dir`, by kind or CRD name.
    #[serde(default)]
    pub file_names: BTreeMap<String, String>,
    /// Replaces the config's header for this output.
    pub header: Option<String>,
    /// A file that holds this output's header.
    pub header_file: Option<PathBuf>,
    /// Added to each object.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Added to each object.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Writes Helm templates, for a chart's `templates/`.
    pub template: Option<Template>,
    /// Edits the CRDs inside files that exist, and leaves every other byte as it is: a chart's own
    /// template, or a manifest with other objects.
    #[serde(default)]
    pub in_place: bool,
    /// The default is `json` for a name that ends in `.json`, and else `yaml`.
    pub format: Option<FileFormat>,
}

/// How a file of CRDs is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileFormat {
    Yaml,
    Json,
}

/// How objects are wrapped for a chart's `templates/`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Template {
    /// The chart value that switches the objects on, such as `crds.install`, or a list of values that
    /// all have to be on.
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Option<Vec<String>>", extend("type" = ["string", "array", "null"]))]
    pub install_if: Vec<FieldPath>,
    /// Keeps the CRDs, and so their objects, on `helm uninstall`. The default is true.
    pub keep: Option<bool>,
    /// The namespace, in markers or a conversion service, that stands for the release's. The
    /// default is `system` for `rbac` and `webhooks`, and none for CRDs.
    pub release_namespace: Option<String>,
    /// Goes before the names of roles, of webhook configurations, and of services in
    /// `releaseNamespace`. The default is `{{ .Release.Name }}-`.
    pub name_prefix: Option<String>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<FieldPath>, D::Error> {
    let paths = match Value::deserialize(deserializer)? {
        Value::Null => Vec::new(),
        Value::Array(many) => many,
        one => vec![one],
    };
    serde_json::from_value(paths.into()).map_err(serde::de::Error::custom)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination<'a> {
    Dir(&'a Path),
    Bundle(&'a Path),
    Reference(&'a Path),
    JsonSchemas(&'a Path),
    Rbac(&'a Path),
    Webhooks(&'a Path),
    Service(&'a Path),
}

impl<'a> Destination<'a> {
    pub fn path(self) -> &'a Path {
        match self {
            Self::Dir(path)
            | Self::Bundle(path)
            | Self::Reference(path)
            | Self::JsonSchemas(path)
            | Self::Rbac(path)
            | Self::Webhooks(path)
            | Self::Service(path) => path,
        }
    }
}

impl Output {
    pub fn destination(&self) -> Destination<'_> {
        self.destinations().next().expect("loading the config checked that there is one")
    }

    /// Its file or directory, if it holds CRDs.
    pub fn crd_path(&self) -> Option<&Path> {
        self.dir.as_deref().or(self.file.as_deref())
    }

    /// Whether its CRDs have a template or other objects around them.
    pub fn is_wrapped(&self) -> bool {
        self.in_place || self.template.is_some()
    }

    /// Whether it is made from markers, and not from CRDs.
    pub fn reads_markers(&self) -> bool {
        self.rbac.is_some() || self.webhooks.is_some()
    }

    fn destinations(&self) -> impl Iterator<Item = Destination<'_>> {
        let given = [
            self.dir.as_deref().map(Destination::Dir),
            self.file.as_deref().map(Destination::Bundle),
            self.reference.as_deref().map(Destination::Reference),
            self.json_schemas.as_deref().map(Destination::JsonSchemas),
            self.rbac.as_deref().map(Destination::Rbac),
            self.webhooks.as_deref().map(Destination::Webhooks),
            self.service.as_deref().map(Destination::Service),
        ];
        given.into_iter().flatten()
    }

    /// The key at fault and what is wrong, if the keys do not go together.
    pub(super) fn problem(&self, config: &Config) -> Option<Problem> {
        if self.destinations().count() != 1 {
            let message = "an output needs exactly one of `dir`, `file`, `reference`, `jsonSchemas`, \
                           `rbac`, `webhooks` and `service`";
            return problem_at("dir", message);
        }
        self.misplaced_key()
            .or_else(|| self.whole_file_problem())
            .or_else(|| header_problem(&self.header, &self.header_file))
            .or_else(|| self.role_name_problem())
            .or_else(|| self.service_problem(config))
            .or_else(|| self.file_names_problem())
            .or_else(|| self.switch_problem())
            .or_else(|| self.template_problem())
            .or_else(|| self.metadata_problem())
    }

    fn misplaced_key(&self) -> Option<Problem> {
        let writes_crds = self.dir.is_some() || self.file.is_some();
        let in_service = (self.service.is_some(), "a `service` output");
        let is_of_crds = !self.reads_markers() && self.service.is_none();
        let in_yaml =
            (writes_crds || !is_of_crds, "`dir`, `file`, `rbac`, `webhooks` and `service` outputs");
        let in_markers = (self.reads_markers(), "`rbac` and `webhooks` outputs");
        let keeps = self.template.as_ref().is_some_and(|template| template.keep.is_some());
        let keys = [
            ("header", self.header.is_some(), in_yaml),
            ("headerFile", self.header_file.is_some(), in_yaml),
            ("labels", !self.labels.is_empty(), in_yaml),
            ("annotations", !self.annotations.is_empty(), in_yaml),
            ("template", self.template.is_some(), in_yaml),
            ("keep", keeps, (writes_crds, "`dir` and `file` outputs")),
            ("inPlace", self.in_place, (writes_crds, "`dir` and `file` outputs")),
            ("format", self.format.is_some(), (writes_crds, "`dir` and `file` outputs")),
            ("fileNames", !self.file_names.is_empty(), (self.dir.is_some(), "a `dir` output")),
            ("kinds", !self.kinds.is_empty(), (is_of_crds, "outputs of CRDs")),
            ("roleName", self.role_name.is_some(), (self.rbac.is_some(), "an `rbac` output")),
            ("packages", !self.packages.is_empty(), in_markers),
            ("manifestPath", self.manifest_path.is_some(), in_markers),
            ("selector", !self.selector.is_empty(), in_service),
            ("targetPort", self.target_port.is_some(), in_service),
        ];
        let (key, _, (_, outputs)) = keys.into_iter().find(|(_, set, (fits, _))| *set && !fits)?;
        let at = if key == "keep" { "template" } else { key };
        problem_at(at, format!("`{key}` applies only to {outputs}; remove it"))
    }

    fn whole_file_problem(&self) -> Option<Problem> {
        if self.format == Some(FileFormat::Json) && self.template.is_some() {
            return problem_at("format", "a `template` is written as YAML; remove `format`");
        }
        let keys = [
            ("header", self.header.is_some()),
            ("headerFile", self.header_file.is_some()),
            ("labels", !self.labels.is_empty()),
            ("annotations", !self.annotations.is_empty()),
            ("template", self.template.is_some()),
            ("format", self.format.is_some()),
        ];
        let (key, _) = keys.into_iter().find(|(_, set)| *set && self.in_place)?;
        problem_at(key, format!("with `inPlace`, the file itself says this; remove `{key}`"))
    }

    fn role_name_problem(&self) -> Option<Problem> {
        let name = self.role_name.as_deref()?;
        let is_action = name.contains("{{");
        if is_action && self.template.is_none() {
            return problem_at("roleName", "only Helm fills in `{{ }}`; add `template: {}`");
        }
        let is_unfit = name.is_empty() || names::path_segment(name).is_err();
        problem_at("roleName", format!("`{name}` cannot name a role; use one like `manager-role`"))
            .filter(|_| is_unfit && !is_action)
    }

    fn service_problem(&self, config: &Config) -> Option<Problem> {
        let message = match (&config.operator, self.selector.is_empty()) {
            (None, _) => {
                "this Service is the operator's; add `operator: {name: NAME}` to the config"
            }
            (_, true) => "add the labels of the operator's pods, as in `selector: {app: widgets}`",
            _ => return None,
        };
        problem_at("service", message).filter(|_| self.service.is_some())
    }

    fn file_names_problem(&self) -> Option<Problem> {
        let name = self.file_names.values().find(|name| !is_file_name(name))?;
        let message =
            format!("`{name}` is not a plain file name; use another output for another directory");
        problem_at("fileNames", message)
    }

    fn switch_problem(&self) -> Option<Problem> {
        let switch = self.template.as_ref()?.install_if.iter().find(|it| it.keys().is_none())?;
        let message =
            format!("`installIf` is `{switch}`; give a path of keys, as in `crds.install`");
        problem_at("template", message)
    }

    /// These are added after `lint` has seen the CRD, so they are checked here.
    fn metadata_problem(&self) -> Option<Problem> {
        let fault = |key: &str, text: &String, check: names::Check| {
            problem_at(key, format!("`{text}` {}", check(text).err()?))
        };
        let is_action = |value: &&String| self.template.is_some() && value.contains("{{");
        let in_labels = |map: &str, labels: &BTreeMap<String, String>| {
            let mut values = labels.values().filter(|value| !is_action(value));
            (labels.keys().find_map(|key| fault(map, key, names::qualified_name)))
                .or_else(|| values.find_map(|value| fault(map, value, names::label_value)))
        };
        in_labels("labels", &self.labels).or_else(|| in_labels("selector", &self.selector)).or_else(
            || {
                self.annotations.keys().find_map(|key| {
                    fault("annotations", &key.to_lowercase(), names::qualified_name)
                })
            },
        )
    }

    fn template_problem(&self) -> Option<Problem> {
        let folders = || self.destination().path().components().map(Component::as_os_str);
        // `templates/crds/` is rendered like any other template.
        let unrendered =
            folders().any(|name| name == "crds") && !folders().any(|name| name == "templates");
        let is_templated =
            |map: &BTreeMap<String, String>| map.values().any(|value| value.contains("{{"));
        let options = [
            ("template", self.template.is_some()),
            ("labels", is_templated(&self.labels)),
            ("annotations", is_templated(&self.annotations)),
        ];
        let (key, _) = options.into_iter().find(|(_, set)| *set && unrendered)?;
        let message = "Helm installs the files in `crds/` without rendering them, so template syntax \
                       does not work there; write this output under `templates/` with `template: {}`";
        problem_at(key, message)
    }
}

/// Whether `name` stays in the directory that it is joined to.
pub fn is_file_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|found| found == name) && !name.contains(['\\', '\0'])
}
