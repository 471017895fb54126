//! The text of the config that `init` writes.

use std::collections::BTreeMap;
use std::path::Path;

use crdsmith_core::kube_version::KubeVersion;
use serde_json::{Value, json};

use super::Adoption;
use super::outputs::{Output, Style};
use super::sources::Source;
use crate::config::FORMAT_VERSION;

const NEW_OUTPUTS: &str = "outputs:
  - dir: generated    # one <group>_<plural>.yaml per CRD
  - dir: chart-crds   # the same bytes, for a Helm chart
  # - file: dist/crds.yaml   # all in one file
";

impl Adoption {
    pub fn config_text(&self, kube_version: KubeVersion) -> String {
        let mut text = format!(
            "# crdsmith's config. Paths are relative to this file.\nversion: {FORMAT_VERSION}\n"
        );
        if !self.has_older_bytes {
            text += "\n# The release of controller-gen whose bytes markers give.\ncontrollerGen: \"0.23\"\n";
        }
        if kube_version != KubeVersion::default()
            || self.sources.iter().any(|it| it.needs_kube_version)
        {
            text += "\n# The release whose rules apply, and whose types a library that selects none is built with.\n";
            text += &format!("kubeVersion: \"{kube_version}\"\n");
        }
        text +=
            "\n# Where the CRDs come from. Rust paths start at the root of the crate.\nsources:\n";
        text.extend(self.sources.iter().map(|it| source_text(it, self.manifest_path.as_deref())));
        text += "\n# Where they go. `crdsmith generate` writes every output, and `crdsmith check` fails if one is stale.\n";
        match self.outputs.as_deref() {
            None => text + NEW_OUTPUTS,
            Some([]) => text + "outputs: []\n",
            Some(outputs) => {
                text + "outputs:\n" + &outputs.iter().map(output_text).collect::<String>()
            }
        }
    }
}

fn source_text(source: &Source, manifest_path: Option<&Path>) -> String {
    let manifest_path = manifest_path.map(Path::to_string_lossy);
    if let Some(subcommand) = &source.command {
        let mut words = Vec::from(["cargo", "run", "--quiet"].map(String::from));
        words.extend(manifest_path.map(|path| format!("--manifest-path={path}")));
        words.push(format!("--package={}", source.package));
        words.extend(source.bin.iter().map(|name| format!("--bin={name}")));
        words.extend(source.features.iter().map(|name| format!("--features={name}")));
        words.extend(subcommand.iter().flat_map(|it| ["--".to_owned(), it.clone()]));
        let words: Vec<_> = words.iter().map(|word| scalar(word)).collect();
        return format!("  - command: [{}]\n{}", words.join(", "), crd_settings(source));
    }
    let mut text = format!("  - package: {}\n", scalar(&source.package));
    text.extend(manifest_path.map(|path| format!("    manifestPath: {}\n", scalar(&path))));
    text.extend(source.bin.iter().map(|name| format!("    bin: {}\n", scalar(name))));
    if source.has_kube_profile {
        text += "    profile: kube   # what the types' `crd()` gives\n";
    }
    text += &list("features:", &source.features);
    text += &list("types:", &source.types);
    text += &list("functions:", &source.functions);
    text += &list("skipTypes:   # no CRD is written from these", &source.skip_types);
    text += &crd_settings(source);
    let comment = if source.drops_descriptions { "" } else { "# " };
    text + &format!("    {comment}maxDescLen: 0   # drops the descriptions\n")
}

fn crd_settings(source: &Source) -> String {
    let mut text = map("storageVersion", &source.storage_version, |it| scalar(it));
    text += &map("versionOrder", &source.version_order, |it| json!(it).to_string());
    text += &map("keptVersions", &source.kept_versions, |(from, versions)| {
        format!("{{from: {}, versions: {}}}", scalar(&from.to_string_lossy()), json!(versions))
    });
    text += &map("conversion", &source.conversion, |it| json!(it).to_string());
    text.extend(
        source.preserve_unknown_fields.map(|it| format!("    preserveUnknownFields: {it}\n")),
    );
    text
}

fn output_text(output: &Output) -> String {
    let key = if output.file_names.is_some() { "dir" } else { "file" };
    let Style { in_place, is_json, header, labels, annotations, switches } = &output.style;
    let mut text = format!("  - {key}: {}\n", scalar(&output.path.to_string_lossy()));
    if *in_place {
        text += "    inPlace: true   # only the CRDs' own lines change\n";
    }
    if *is_json {
        text += "    format: json\n";
    }
    text += &list("kinds:", &output.kinds);
    text.extend(output.file_names.iter().map(|names| map("fileNames", names, |it| scalar(it))));
    text += &map("labels", labels, |it| scalar(it));
    text += &map("annotations", annotations, |it| scalar(it));
    if let Some(switches) = switches {
        text += "    template:\n      keep: false   # true adds `helm.sh/resource-policy: keep`\n";
        let switches: Vec<_> = switches.iter().map(|it| scalar(&it.to_string())).collect();
        match switches.as_slice() {
            [] => {}
            [only] => text += &format!("      installIf: {only}\n"),
            _ => text += &format!("      installIf: [{}]\n", switches.join(", ")),
        }
    }
    if let Some(header) = header {
        text += "    header: |\n";
        text.extend(header.lines().map(|line| format!("      {line}\n")));
    }
    text
}

fn list<'a>(head: &str, items: impl IntoIterator<Item = &'a String>) -> String {
    let items: String =
        items.into_iter().map(|item| format!("      - {}\n", scalar(item))).collect();
    if items.is_empty() { items } else { format!("    {head}\n{items}") }
}

fn map<T>(key: &str, entries: &BTreeMap<String, T>, value: impl Fn(&T) -> String) -> String {
    let entry = |(key, it): (&String, &T)| format!("      {}: {}\n", scalar(key), value(it));
    let entries: String = entries.iter().map(entry).collect();
    if entries.is_empty() { entries } else { format!("    {key}:\n{entries}") }
}

/// Quotes only what would not read back as the same string.
fn scalar(text: &str) -> String {
    let is_simple = text.chars().all(|c| c.is_alphanumeric() || "_-:./=".contains(c));
    let reads_back = crdsmith_core::yaml::read(text)
        .is_ok_and(|read| read.first().is_some_and(|it| it.value == text));
    if is_simple && reads_back { text.to_owned() } else { Value::from(text).to_string() }
}
