//! What must hold for any input. `make fuzz` searches for exceptions, and the cases in
//! fuzz/cases run as tests.

use serde_json::{Value, json};

use crate::input::{CrdSet, File, Text};
use crate::kube_version::KubeVersion;
use crate::migrate::{self, Direction, Migration};
use crate::model::Schema;
use crate::path::FieldPath;
use crate::validate::Catalog;
use crate::{cel, diff, generate, lint, lower, yaml};

fn text(content: &str) -> Text {
    Text { path: "fuzz.yaml".into(), text: content.to_owned(), encoding: Default::default() }
}

/// Any doc comment can be read.
pub fn markers(input: &str) {
    lower::read_doc(input);
}

/// A path prints as something that reads back equal.
pub fn paths(input: &str) {
    if let Ok(path) = input.parse::<FieldPath>() {
        assert_eq!(path.to_string().parse().ok(), Some(path));
    }
    let keyed = FieldPath::root().key(input).key("a");
    assert_eq!(keyed.to_string().parse().ok(), Some(keyed));
}

/// Any text survives as a key and as a value, and writing is stable for whatever can be read.
pub fn emitter(input: &str) {
    let read_back = |written: &str| yaml::read(written).expect(written).remove(0).value;
    let value = json!({input: [input, {"a": input}]});
    if let Ok(written) = yaml::emit(&value) {
        assert_eq!(read_back(&written), value, "{written}");
    }
    for document in yaml::read(input).unwrap_or_default() {
        if let Ok(written) = yaml::emit(&json!({"a": document.value})) {
            assert_eq!(yaml::emit(&read_back(&written)), Ok(written));
        }
    }
}

/// An edited file reads as the engine's result, and a second run leaves it alone.
pub fn editor(input: &str) {
    const STEPS: [&str; 10] = [
        "move: {from: 'a[].b.c', to: 'a[].c'}",
        "move: {from: c, to: d.e.c}",
        "remove: {path: b.b}",
        "default: {path: 'a[].f', value: {g: [1]}}",
        "mapValues: {path: 'b.*', values: {x: z}}",
        "wrapList: {path: b.c}",
        "wrapObject: {path: 'a[]', key: k, with: {o: p}}",
        "listToMap: {path: a, key: k}",
        "mapToList: {path: b, key: k}",
        "ensure: {path: a, item: {k: v}, match: [k], at: start}",
    ];
    thread_local! {
        static MIGRATIONS: [Vec<Migration>; 10] = STEPS.map(|step| {
            Migration::parse(&text(&format!("version: 1\ntarget: any\nsteps:\n- {step}\n"))).expect(step)
        });
    }
    let Ok(documents) = yaml::read(input) else { return };
    let values = |documents: Vec<yaml::Document>| {
        documents.into_iter().map(|document| document.value).collect::<Vec<_>>()
    };
    MIGRATIONS.with(|all| {
        for migrations in all {
            let Ok(edited) =
                migrate::rewrite(input, documents.clone(), migrations, Direction::Forward)
            else {
                continue;
            };
            let reread = yaml::read(&edited.text).expect(&edited.text);
            assert_eq!(values(reread.clone()), values(edited.documents), "{}", edited.text);
            let again = migrate::rewrite(&edited.text, reread, migrations, Direction::Forward);
            assert_eq!(again.expect(&edited.text).text, edited.text);
        }
    });
}

/// Any CRDs can be formatted, linted and compared, and any objects beside them judged.
pub fn crd(input: &str) {
    let Ok(file) = text(input).parse() else { return };
    let canonical = |file: &File| generate::canonical(file).ok().flatten().map(|found| found.text);
    if let Some(once) = canonical(&file) {
        let reread = text(&once).parse().expect(&once);
        assert_eq!(reread.documents.len(), file.documents.len(), "{once}");
        assert_eq!(canonical(&reread), Some(once));
    }

    let kube = KubeVersion::default();
    let crds: Vec<_> = CrdSet::of(file.clone()).crds.into_iter().map(|found| found.crd).collect();
    for crd in &crds {
        lint::all(crd, kube, &lint::Settings::default());
        assert_eq!(diff::compare([crd], [crd]), []);
        diff::compare([&crds[0]], [crd]);
    }
    let catalog = Catalog::new(crds, kube);
    for object in file.objects() {
        catalog.judge(object, file.path(), None);
        catalog.judge(object, file.path(), Some(object.value));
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
    cel::Rules::compile(&schema, KubeVersion::default()).check(&object, Some(&object));
}

/// Runs a property on a stack as large as the command line has.
#[cfg(fuzzing)]
pub fn run(property: fn(&str), input: &str) {
    use std::sync::LazyLock;
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
        pool.stack_size(crate::limits::STACK_BYTES).build().expect("a thread can start")
    });
    POOL.install(|| property(input));
}

#[test]
fn saved_cases_hold() {
    let properties: [(_, fn(&str)); 6] = [
        ("markers", markers),
        ("paths", paths),
        ("emitter", emitter),
        ("editor", editor),
        ("crd", crd),
        ("cel", cel),
    ];
    for (name, property) in properties {
        let directory =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/cases").join(name);
        for case in directory.read_dir().unwrap() {
            let case = case.unwrap().path();
            println!("{}", case.display());
            property(&std::fs::read_to_string(case).unwrap());
        }
    }
}
