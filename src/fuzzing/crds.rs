//! CRDs, their rules and their objects.

use crdsmith_core::apiserver::validate::Catalog;
use crdsmith_core::apiserver::{cel, lint};
use crdsmith_core::document::{CrdSet, File};
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::migration::Migration;
use crdsmith_core::model::Schema;
use crdsmith_diff as diff;
use crdsmith_rust::import::{self, PackageName};
use serde_json::{Value, json};

use super::text;
use crate::generate;
use crate::plan::{Plan, Versions};
use crate::report::Format;
use crate::review::Sides;

/// Any CRDs can be formatted, linted and imported, and any objects beside them judged.
pub fn crd(input: &str) {
    let Ok(file) = text(input).parse() else { return };
    let canonical = |file: &File| generate::canonical(file).ok().flatten().map(|found| found.text);
    if let Some(once) = canonical(&file) {
        let reread = text(&once).parse().expect(&once);
        assert_eq!(reread.documents.len(), file.documents.len(), "{once}");
        assert_eq!(canonical(&reread), Some(once));
    }

    let kube_version = KubeVersion::default();
    let crds = CrdSet::of(file.clone()).crds;
    for found in &crds {
        lint::all(&found.crd, kube_version, &lint::Settings::default());
    }
    let options = import::Options { package: PackageName::like("a"), exact: true, kube_version };
    let _ = import::import(&crds, std::slice::from_ref(&file), &options);
    let catalog = Catalog::new(crds.into_iter().map(|found| found.crd), kube_version);
    for object in file.objects() {
        catalog.judge(object, file.path(), None);
        catalog.judge(object, file.path(), Some(object.value));
    }
}

/// Any two CRDs can be reviewed and planned between, and a CRD is the same as itself.
pub fn diff(input: &str) {
    let Ok(file) = text(input).parse() else { return };
    let Ok([old, new]) = <[_; 2]>::try_from(CrdSet::of(file).crds) else { return };
    assert_eq!(diff::compare([&new.crd], [&new.crd]), []);
    let sides = Sides::between(old, new);
    let review = crate::review::review(&sides, None, &Default::default()).expect("no file is read");
    for format in [Format::Text, Format::Markdown, Format::Json, Format::Github, Format::Html] {
        review.render(format, false).expect("findings can be shown");
    }
    let versions = Versions { from: None, to: None };
    let plan = Plan::new(&sides.old.by_name(), &sides.new.by_name(), &[], versions);
    if !plan.is_empty() {
        let _ = Migration::parse(&text(&plan.text()));
    }
}

/// Any rule can be checked, costed and run.
pub fn cel(input: &str) {
    let fields = json!({
        "i": {"type": "integer"},
        "n": {"type": "number"},
        "s": {"type": "string"},
        "t": {"type": "string", "format": "date-time"},
        "l": {"type": "array", "items": {"type": "string"}},
        "m": {"type": "object", "additionalProperties": {"x-kubernetes-int-or-string": true}},
    });
    let schema = json!({"type": "object", "properties": fields, "x-kubernetes-validations": [{"rule": input}]});
    let schema: Schema = serde_json::from_value(schema).expect("the schema is well formed");
    let object: Value = json!({"i": i64::MIN, "n": 0.5, "s": "é1", "t": "2020-01-01T00:00:00Z", "l": ["a", ""], "m": {"a": 1, "b": "c"}});
    cel::lint(&schema, KubeVersion::default());
    cel::Rules::compile(&schema, KubeVersion::default()).check(
        &schema,
        &object,
        Some(&object),
        true,
    );
}
