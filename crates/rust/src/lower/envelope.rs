//! Everything in a CRD but the schema, from a kube derive's attributes and the kind's markers.

use std::collections::BTreeMap;

use crdsmith_core::model::{
    CRD_API_VERSION, CRD_KIND, Crd, CrdScope, PrinterColumn, Scale, Schema, SelectableField,
    Version, VersionSchema,
};

use super::marker::{Marker, strings};
use super::options::Options;
use super::patch;
use super::plural::plural;
use super::report::{Fault, Report};
use super::root::KindMarkers;
use super::rules::{MARKER_INEFFECTIVE, MARKER_INVALID, ROOT_INVALID};
use super::tree::Site;
use crate::raw::RawType;
use crate::syntax::Item;

/// What a marker on the kind changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Group,
    Version,
    Resource,
    Metadata,
    Status,
    Scale,
    Column,
    Selectable,
    Storage,
    Unserved,
    Deprecated,
    Skip,
    PatchCrd,
    PatchVersion,
}

pub struct Envelope {
    crd: Crd,
    version: Version,
    is_derived: bool,
    pub claims_storage: bool,
}

impl Envelope {
    pub fn new(
        raw: &RawType,
        item: Option<&Item>,
        site: &Site,
        markers: &KindMarkers,
        report: &mut Report,
    ) -> Option<Self> {
        let mut envelope = match &raw.envelope {
            Some(crd) => Self::derived(crd.clone(), item),
            None => Self::plain(raw, item),
        };
        for (setting, site, marker) in markers.settings() {
            if let Err(fault) = envelope.apply(setting, marker) {
                report.add(site, fault.line(marker.line));
            }
        }
        let (lacks, help) = if envelope.crd.spec.group.is_empty() {
            ("API group", "add `/// +groupName=example.com` to it, or derive `CustomResource`")
        } else if envelope.version.name.is_empty() {
            ("version", "add `/// +versionName=v1` to it, or move it into a module such as `v1`")
        } else {
            return Some(envelope);
        };
        report.add(site, Fault::new(&ROOT_INVALID, format!("the kind has no {lacks}")).help(help));
        None
    }

    fn derived(mut crd: Crd, item: Option<&Item>) -> Self {
        let version = crd.spec.versions.pop().unwrap_or_default();
        let says_storage =
            item.and_then(|item| item.kube.as_ref()).is_some_and(|it| it.has("storage"));
        Self { claims_storage: says_storage && version.storage, crd, version, is_derived: true }
    }

    fn plain(raw: &RawType, item: Option<&Item>) -> Self {
        let mut path = raw.path.rsplit("::");
        let listed_name = path.next().unwrap_or_default();
        let kind = item.map_or(listed_name, |item| &item.name);
        let declared = item.and_then(|item| item.module.split_once("::")).map(|(_, inner)| inner);
        let modules = declared.into_iter().flat_map(|inner| inner.rsplit("::")).chain(path);
        let modules: Vec<&str> = modules.collect();
        // The types of one version are often spread over the files of a directory `v1`.
        let module = modules.iter().find(|name| is_version_name(name)).or(modules.first());
        let mut crd = Crd::default();
        crd.spec.scope = CrdScope::Namespaced;
        crd.spec.names.kind = kind.to_owned();
        crd.spec.names.plural = plural(kind);
        crd.spec.names.singular = Some(kind.to_lowercase());
        let name = module.copied().unwrap_or_default().to_owned();
        let version = Version { name, served: true, ..Version::default() };
        Self { crd, version, is_derived: false, claims_storage: false }
    }

    pub fn has_status(&self) -> bool {
        self.version.has_status_subresource()
    }

    fn apply(&mut self, setting: Setting, marker: &Marker) -> Result<(), Fault> {
        let Self { crd, version, is_derived, .. } = self;
        let text = |name| marker.argument(name).unwrap_or_default();
        // The derive also tells kube's client where the objects are, so it cannot be overridden.
        let address = |slot: &mut String, what: &str, value: Option<String>| match value {
            Some(value) if *is_derived && value != *slot => {
                let message = format!(
                    "{} gives the {what} `{value}`, but kube's client uses `{slot}`",
                    marker.label()
                );
                Err(Fault::new(&MARKER_INEFFECTIVE, message)
                    .help("say it in `#[kube(...)]` instead"))
            }
            Some(value) => {
                *slot = value;
                Ok(())
            }
            None => Ok(()),
        };
        match setting {
            Setting::Group => address(&mut crd.spec.group, "group", Some(marker.text().into()))?,
            Setting::Version => address(&mut version.name, "version", Some(marker.text().into()))?,
            Setting::Resource => {
                let names = &mut crd.spec.names;
                address(&mut names.plural, "plural", marker.argument("path"))?;
                let mut scope = crd.spec.scope.to_string();
                address(&mut scope, "scope", marker.argument("scope"))?;
                crd.spec.scope = scope.into();
                names.singular = marker.argument("singular").or(names.singular.take());
                add_new(&mut names.short_names, strings(&marker.value["shortName"]));
                add_new(&mut names.categories, strings(&marker.value["categories"]));
            }
            Setting::Metadata => {
                add_entries(&mut crd.metadata.annotations, marker, "annotations")?;
                add_entries(&mut crd.metadata.labels, marker, "labels")?;
            }
            Setting::Status => {
                version.subresources.get_or_insert_default().status = Some(BTreeMap::new());
            }
            Setting::Scale => {
                version.subresources.get_or_insert_default().scale = Some(Scale {
                    spec_replicas_path: text("specpath"),
                    status_replicas_path: text("statuspath"),
                    label_selector_path: marker.argument("selectorpath"),
                    ..Scale::default()
                });
            }
            Setting::Column => version.additional_printer_columns.push(PrinterColumn {
                name: text("name"),
                column_type: text("type"),
                json_path: text("JSONPath"),
                description: marker.argument("description"),
                format: marker.argument("format"),
                priority: (marker.value["priority"].as_i64())
                    .map_or(0, |priority| priority.try_into().unwrap_or(i32::MAX)),
                ..PrinterColumn::default()
            }),
            Setting::Selectable => version
                .selectable_fields
                .push(SelectableField { json_path: text("JSONPath"), ..Default::default() }),
            Setting::Storage => (version.storage, self.claims_storage) = (true, true),
            Setting::Unserved => version.served = false,
            Setting::Deprecated => {
                version.deprecated = true;
                let warning = marker.argument("warning");
                version.deprecation_warning = warning.or(version.deprecation_warning.take());
            }
            Setting::Skip | Setting::PatchCrd | Setting::PatchVersion => {}
        }
        Ok(())
    }

    /// The finished CRD.
    pub fn around(
        self,
        schema: Schema,
        markers: &KindMarkers,
        options: Options,
        report: &mut Report,
    ) -> Crd {
        let Self { mut crd, mut version, .. } = self;
        crd.api_version = CRD_API_VERSION.to_owned();
        crd.kind = CRD_KIND.to_owned();
        crd.metadata.name = format!("{}.{}", crd.spec.names.plural, crd.spec.group);
        if options.kube.is_none() {
            crd.spec.names.list_kind = Some(format!("{}List", crd.spec.names.kind));
        }
        if !version.additional_printer_columns.is_empty() {
            version.subresources.get_or_insert_default();
        }
        version.schema = Some(VersionSchema { root: Some(schema), ..VersionSchema::default() });
        crd.spec.versions = vec![version];
        for (setting, site, marker) in markers.settings() {
            let result = match setting {
                Setting::PatchVersion => patch::merge(&mut crd.spec.versions[0], &marker.value),
                Setting::PatchCrd if replaces_versions(marker) => {
                    Err("`spec.versions` is for `+crdsmith:version` to change".to_owned())
                }
                Setting::PatchCrd => patch::merge(&mut crd, &marker.value),
                _ => Ok(()),
            };
            if let Err(why) = result {
                let message = format!("{} does not give a CRD: {why}", marker.label());
                report.add(site, Fault::new(&MARKER_INVALID, message).line(marker.line));
            }
        }
        crd
    }
}

fn replaces_versions(marker: &Marker) -> bool {
    marker.value.get("spec").is_some_and(|spec| !spec.is_object() || spec.get("versions").is_some())
}

fn is_version_name(name: &str) -> bool {
    name.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn add_new<'a>(list: &mut Vec<String>, names: impl Iterator<Item = &'a str>) {
    for name in names {
        if !list.iter().any(|known| known == name) {
            list.push(name.to_owned());
        }
    }
}

fn add_entries(
    map: &mut BTreeMap<String, String>,
    marker: &Marker,
    name: &str,
) -> Result<(), Fault> {
    for entry in strings(&marker.value[name]) {
        let (key, value) = entry.split_once('=').ok_or_else(|| {
            Fault::new(&MARKER_INVALID, format!("`{entry}` in {} has no value", marker.label()))
                .help(format!("write `{name}=\"{entry}=value\"`"))
        })?;
        map.insert(key.to_owned(), value.to_owned());
    }
    Ok(())
}
