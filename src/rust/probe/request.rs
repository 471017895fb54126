//! One source of the config, checked and ready to be probed.

use std::collections::BTreeSet;
use std::hash::Hash;

use anyhow::{Context, Result};
use crdsmith_core::finding::{Failure, Finding};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::path::{FieldPath, Segment};

use super::cargo::Cargo;
use super::rules::{FUNCTION_UNUSABLE, TYPE_NOT_FOUND};
use crate::config::{Project, Source};
use crate::input::read_file;

pub struct Request<'a> {
    pub project: &'a Project,
    pub source: &'a Source,
    pub package: &'a str,
    /// The types of every source that shares this one's build, so that one probe serves them all.
    /// Each is plain identifiers joined by `::`, and so safe to put in code.
    pub types: Vec<String>,
    /// Their functions, likewise.
    pub functions: Vec<String>,
    pub kube_version: KubeVersion,
    pub cargo: Cargo,
    pub cargo_config: cargo_config2::Config,
}

impl<'a> Request<'a> {
    pub fn new(
        project: &'a Project,
        source: &'a Source,
        kube_version: KubeVersion,
    ) -> Result<Self> {
        let package = source.package.as_deref().context("the source names no package")?;
        let cargo = Cargo::at(&project.path(source.manifest_path.clone().unwrap_or_default()))?;
        let cargo_config = cargo.config()?;
        let values = project.config.charts.iter().filter_map(|chart| chart.values_type.as_ref());
        let values: Vec<_> = values.map(|values_type| values_type.as_source()).collect();
        let others = project.config.sources.iter().chain(&values);
        let alike = others.filter(|other| builds_alike(source, other)).chain([source]);
        let shared = |list: fn(&Source) -> &Vec<String>| {
            let paths = alike.clone().flat_map(list).filter_map(|it| plain_path(it));
            Vec::from_iter(paths.collect::<BTreeSet<_>>())
        };
        let (types, functions) = (shared(|it| &it.types), shared(|it| &it.functions));
        let request =
            Self { project, source, package, types, functions, kube_version, cargo, cargo_config };

        let malformed = source.types.iter().filter(|path| plain_path(path).is_none());
        let mut findings: Vec<_> = malformed
            .map(|path| {
                let help = match path.contains('<') {
                    true => "give the generic type a name with `pub type`, and list that",
                    false => "write the path from the crate's root, such as `v1::Widget`",
                };
                let finding = Finding::new(&TYPE_NOT_FOUND, format!("`{path}` is not a type path"));
                request.at_listed(finding.help(help), path)
            })
            .collect();
        for path in source.functions.iter().filter(|path| plain_path(path).is_none()) {
            let finding =
                Finding::new(&FUNCTION_UNUSABLE, format!("`{path}` is not a function's path"));
            let help = "write the path from the crate's root without `()`, such as `crd::shipped`";
            findings.push(request.at_listed(finding.help(help), path));
        }
        if findings.is_empty() { Ok(request) } else { Err(Failure(findings).into()) }
    }

    /// Every type of this package that the config lists or skips. Empty if it is no source of CRDs.
    pub fn accounted_for(&self) -> Vec<String> {
        let paths = self.sources().flat_map(|(_, it)| it.types.iter().chain(&it.skip_types));
        paths.filter_map(|path| plain_path(path)).collect()
    }

    /// Whether this source is the one to report what holds for its whole build.
    pub fn leads_its_build(&self) -> bool {
        let first = self.sources().find(|(_, other)| builds_alike(self.source, other));
        first.is_none_or(|(_, first)| std::ptr::eq(first, self.source))
    }

    /// Places a finding at a key of this source in the config.
    pub fn at_key(&self, finding: Finding, key: &str) -> Finding {
        let own = self.sources().find(|(_, source)| std::ptr::eq(*source, self.source));
        self.at(finding, own.map(|(path, _)| path.key(key)))
    }

    /// Places a finding where the config lists this type or function.
    pub fn at_listed(&self, finding: Finding, listed: &str) -> Finding {
        let is_it = |path: &String| path == listed || plain_path(path).as_deref() == Some(listed);
        let path = self.sources().find_map(|(path, source)| {
            let lists = [("types", &source.types), ("functions", &source.functions)];
            lists
                .into_iter()
                .find_map(|(key, list)| Some(path.key(key).index(list.iter().position(is_it)?)))
        });
        self.at(finding, path)
    }

    fn at(&self, finding: Finding, path: Option<FieldPath>) -> Finding {
        let line = path.and_then(|path| {
            Some(read_file(&self.project.file).ok()?.documents.first()?.layout.line_of(&path))
        });
        finding.file(&self.project.file).line(line)
    }

    /// The config's sources of this package, and where each stands.
    fn sources(&self) -> impl Iterator<Item = (FieldPath, &Source)> {
        let path = |position| FieldPath::root().key("sources").child(Segment::Index(position));
        let all = self.project.config.sources.iter().enumerate();
        all.filter(|(_, it)| it.package == self.source.package).map(move |(at, it)| (path(at), it))
    }
}

/// The keys of a source that decide how its package is built.
pub fn build_settings(source: &Source) -> impl Hash + PartialEq {
    let Source { package, bin, manifest_path, features, target, read, .. } = source;
    let features = (features, source.no_default_features);
    (package, bin, manifest_path, features, target, source.kube_version, read)
}

fn builds_alike(one: &Source, other: &Source) -> bool {
    build_settings(one) == build_settings(other)
}

/// The path without `crate::` and `r#`, if it is nothing but identifiers.
pub fn plain_path(path: &str) -> Option<String> {
    let names = path.strip_prefix("crate::").unwrap_or(path).split("::").map(|name| {
        let name = name.strip_prefix("r#").unwrap_or(name);
        let is_one_word = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        (is_one_word && syn::parse_str::<syn::Ident>(&format!("r#{name}")).is_ok()).then_some(name)
    });
    Some(names.collect::<Option<Vec<_>>>()?.join("::"))
}

#[cfg(test)]
mod tests {
    use super::plain_path;

    #[test]
    fn only_identifiers_make_a_type_path() {
        assert_eq!(plain_path("crate::r#type::Größe").as_deref(), Some("type::Größe"));
        let refused =
            ["", "::a", "a::", "a b", "a<u8>", "a;b", "a//", "a\n", "1a", "_", "super::a", "Self"];
        for path in refused {
            assert_eq!(plain_path(path), None, "{path:?}");
        }
    }
}
