//! `fmt` on controller-gen's own bytes.

use pretty_assertions::assert_eq;
use serde_yaml::Value;

use crate::support::{Scratch, corpus, files_under};

/// Another tool re-wrapped these, or they lack the final line break.
const NOT_RAW: [&str; 2] = ["instana", "enums"];

fn shuffle(value: &mut Value, rng: &mut fastrand::Rng) {
    match value {
        Value::Sequence(items) => items.iter_mut().for_each(|item| shuffle(item, rng)),
        Value::Mapping(map) => {
            let mut entries: Vec<_> = std::mem::take(map).into_iter().collect();
            rng.shuffle(&mut entries);
            entries.iter_mut().for_each(|(_, value)| shuffle(value, rng));
            map.extend(entries);
        }
        _ => {}
    }
}

#[test]
fn raw_files_come_back_unchanged_and_from_shuffled_json() {
    let (scratch, root, mut rng) = (Scratch::new(), corpus("crds"), fastrand::Rng::with_seed(1));
    let mut raw = files_under(&root);
    raw.retain(|file| {
        !NOT_RAW
            .iter()
            .any(|name| file.strip_prefix(&root).unwrap().to_string_lossy().contains(name))
    });
    assert_eq!(raw.len(), 49);
    let texts: Vec<_> = raw.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    for (index, text) in texts.iter().enumerate() {
        let mut value = serde_yaml::from_str(text).unwrap();
        shuffle(&mut value, &mut rng);
        scratch
            .write(format!("{index}.yaml"), text)
            .write(format!("{index}.json"), serde_json::to_string(&value).unwrap());
    }

    scratch.run(&["fmt", "."]).exits(0).says("98 CRD files checked, 49 rewritten");
    for (index, text) in texts.iter().enumerate() {
        assert!(scratch.read(format!("{index}.yaml")) == *text, "{:?}", raw[index]);
        let document = &text[text.find("apiVersion: apiextensions").unwrap()..];
        assert!(scratch.read(format!("{index}.json")) == document, "{:?}", raw[index]);
    }
}
