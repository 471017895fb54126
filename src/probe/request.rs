//! One source of the config, checked and ready to be probed.

use anyhow::{Context, Result};

use super::cargo::Cargo;
use super::rules::TYPE_NOT_FOUND;
use crate::config::{Project, Source};
use crate::finding::Finding;
use crate::input::File;
use crate::kube_version::KubeVersion;
use crate::path::{FieldPath, Segment};
use crate::report::Failure;

pub struct Request<'a> {
    pub project: &'a Project,
    pub source: &'a Source,
    pub package: &'a str,
    /// The source's `types` as plain identifiers joined by `::`, and so safe to put in code.
    pub types: Vec<String>,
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
        let types = source.types.iter().filter_map(|path| plain_path(path)).collect();
        let request = Self { project, source, package, types, kube_version, cargo, cargo_config };

        let malformed =
            source.types.iter().enumerate().filter(|(_, path)| plain_path(path).is_none());
        let findings: Vec<_> = malformed
            .map(|(position, path)| {
                let help = match path.contains('<') {
                    true => "give the generic type a name with `pub type`, and list that",
                    false => "write the path from the crate's root, such as `v1::Widget`",
                };
                let finding = Finding::new(&TYPE_NOT_FOUND, format!("`{path}` is not a type path"));
                request.locate(finding.help(help), "types", Some(position))
            })
            .collect();
        if findings.is_empty() { Ok(request) } else { Err(Failure(findings).into()) }
    }

    /// Every type of this package that the config lists or skips. `None` for all sources but the
    /// package's first, so that an unlisted type is reported once.
    pub fn accounted_for(&self) -> Option<Vec<String>> {
        let sources = self.project.config.sources.iter().filter(|other| self.same_package(other));
        let paths =
            sources.clone().flat_map(|source| source.types.iter().chain(&source.skip_types));
        let is_first = sources.clone().next()?.types == self.source.types;
        is_first.then(|| paths.filter_map(|path| plain_path(path)).collect())
    }

    /// Places a finding at a key of this source in the config, or at an item of that key.
    pub fn locate(&self, finding: Finding, key: &str, item: Option<usize>) -> Finding {
        let mut sources = self.project.config.sources.iter();
        let position =
            sources.position(|it| self.same_package(it) && it.types == self.source.types);
        let line = position.and_then(|position| {
            let path = FieldPath::root().key("sources").child(Segment::Index(position)).key(key);
            let path = item.into_iter().fold(path, |path, item| path.child(Segment::Index(item)));
            Some(File::read(&self.project.file).ok()?.documents.first()?.layout.line_of(&path))
        });
        finding.file(&self.project.file).line(line)
    }

    fn same_package(&self, other: &Source) -> bool {
        other.package == self.source.package
    }
}

/// The path without `crate::` and `r#`, if it is nothing but identifiers.
fn plain_path(path: &str) -> Option<String> {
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
