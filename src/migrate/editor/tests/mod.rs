pub mod random_text;

use crdsmith_core::yaml;
use pretty_assertions::assert_eq;
use serde_json::Value;

use super::*;
use crate::migrate::test_support::migration;

fn edit(text: &str, migration: &Migration, direction: Direction) -> Result<String, Box<Finding>> {
    let documents = yaml::read(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    let edited = rewrite(text, documents, std::slice::from_ref(migration), direction);
    let edited = edited.map_err(|mut findings| Box::new(findings.remove(0)))?;
    assert_eq!(
        patched(text, &edited.hunks(text, "")),
        edited.text,
        "the diff is wrong for\n{text}"
    );
    Ok(edited.text.into_owned())
}

/// `text` with the hunks applied, as `patch` would.
fn patched(text: &str, hunks: &str) -> String {
    let (old, mut next, mut out): (Vec<_>, _, _) =
        (text.split_inclusive('\n').collect(), 0, String::new());
    let mut lines = hunks.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let is_bare = lines.next_if(|next| next.starts_with('\\')).is_some();
        let (sign, line) = line[..line.len() - usize::from(is_bare)].split_at(1);
        if sign == "@" {
            let start: usize = line[3..].split([',', ' ']).next().unwrap().parse().unwrap();
            out.extend(old[next..start - 1].iter().copied());
            next = start - 1;
            continue;
        }
        if sign != "+" {
            assert_eq!(old[next], line);
            next += 1;
        }
        out += if sign == "-" { "" } else { line };
    }
    out + &old[next..].concat()
}

/// Each case is `=== name`, its steps, `>>> before`, and then `>>> after`, `>>> after, and back`
/// where reversing restores every byte, or `>>> refused` with a rule and part of the message.
#[test]
fn cases_give_their_text_with_either_line_end() {
    let cases = include_str!("../../../../tests/fixtures/migrate/edits.txt");
    for case in cases.split("=== ").skip(1) {
        let (name, case) = case.split_once('\n').unwrap();
        let [steps, before, outcome] = case.split(">>> ").collect::<Vec<_>>()[..] else {
            panic!("{name}: three parts are needed")
        };
        let (migration, (heading, after)) = (migration(steps), outcome.split_once('\n').unwrap());
        for line_end in ["\n", "\r\n"] {
            let before = before.strip_prefix("before\n").unwrap().replace('\n', line_end);
            let edited = edit(&before, &migration, Direction::Forward);
            if heading == "refused" {
                let Err(Finding { rule, message, .. }) = edited.clone().map_err(|error| *error)
                else {
                    panic!("{name}: {edited:?}")
                };
                let (id, words) = after.trim().split_once(": ").unwrap();
                assert!(rule.id == id && message.contains(words), "{name}: {}: {message}", rule.id);
                continue;
            }
            let after = after.replace('\n', line_end);
            assert_eq!(edited.unwrap_or_else(|error| panic!("{name}: {error:?}")), after, "{name}");
            assert_eq!(
                edit(&after, &migration, Direction::Forward).unwrap(),
                after,
                "{name}, again"
            );
            if heading == "after, and back" {
                let restored = edit(&after, &migration, Direction::Reverse).unwrap();
                assert_eq!(restored, before, "{name}, reversed");
            }
        }
    }
}

#[test]
fn a_missing_last_line_break_stays_missing() {
    let migration = migration("- move: {from: a.x, to: b.x}");
    let edited = edit("b:\n  k: 1\na:\n  x: 2", &migration, Direction::Forward);
    assert_eq!(edited.unwrap(), "b:\n  k: 1\n  x: 2");
    let edited = edit("a:\n  x: |\n    text", &migration, Direction::Forward);
    assert_eq!(edited.unwrap(), "b:\n  x: |\n    text");
}

pub const REVERSIBLE: &str = "
- move: {from: 'spec.items[].box.moved', to: 'spec.items[].moved'}
- move: {from: spec.sunk, to: spec.deep.er.sunk}
- move: {from: 'spec.pools.*.old', to: 'spec.pools.*.new'}
- move: {from: 'spec.left.*.value', to: 'spec.right.*.value'}
- move: {from: spec.kept.value, to: spec.lifted, keepParent: true}
- mapValues: {path: 'spec.items[].mode', values: {slow: Slow, 'on': \"a, b\", 1: true}}
- wrapList: {path: spec.single}
- wrapObject: {path: 'spec.words[]', key: key, with: {operator: Exists}}
- listToMap: {path: spec.keyed, key: name}
- mapToList: {path: spec.named, key: name}
";

pub const ONE_WAY: &str = "
- default: {path: 'spec.items[].size', value: {min: 1, tags: [a, 'b']}}
- ensure: {path: spec.words, item: {key: extra}, match: key, at: start}
- ensure:
    path: spec.items[].notes
    item:
      text: |
        one
        two
";

fn values(text: &str) -> Vec<Value> {
    yaml::read(text).unwrap().into_iter().map(|document| document.value).collect()
}

/// The engine alone sorts a map that becomes a list, where the editor keeps the written order.
fn sort_named(object: &mut Value) {
    if let Some(Value::Array(items)) = object.pointer_mut("/spec/named") {
        items.sort_by_key(|item| item["name"].as_str().map(str::to_owned));
    }
}

fn each_object(documents: &mut [Value], mut change: impl FnMut(&mut Value)) {
    for document in documents {
        match document.get_mut("items") {
            Some(Value::Array(items)) => items.iter_mut().for_each(&mut change),
            _ => change(document),
        }
    }
}

fn comments(text: &str) -> Vec<&str> {
    let mut found: Vec<_> = text.split_whitespace().filter(|w| w.starts_with("note-")).collect();
    found.sort_unstable();
    found
}

#[test]
fn generated_documents_in_mixed_styles_follow_the_engine() {
    let reversible = migration(REVERSIBLE);
    let everything = migration(&[REVERSIBLE, ONE_WAY].concat());
    let mut changed = 0;
    for seed in 0..200 {
        let text = random_text::file(&mut fastrand::Rng::with_seed(seed));
        let run = |text: &str, migration, direction| {
            edit(text, migration, direction)
                .unwrap_or_else(|error| panic!("seed {seed}, {direction:?}: {error:?}\n{text}"))
        };
        let migration = if seed % 3 == 0 { &everything } else { &reversible };
        let edited = run(&text, migration, Direction::Forward);
        changed += usize::from(edited != text);
        let context = format!("seed {seed}:\n{text}\nbecame\n{edited}");

        let (mut expected, mut found) = (values(&text), values(&edited));
        each_object(&mut expected, |object| {
            drop(migration.apply(object, Direction::Forward).unwrap())
        });
        each_object(&mut found, sort_named);
        assert_eq!(found, expected, "{context}");
        assert_eq!(comments(&edited), comments(&text), "{context}");
        assert_eq!(run(&edited, migration, Direction::Forward), edited, "{context}");
        let line_ends = edited.matches('\n').count();
        assert_eq!(edited.matches("\r\n").count(), if text.contains('\r') { line_ends } else { 0 });
        if seed % 3 != 0 {
            let restored = run(&edited, migration, Direction::Reverse);
            assert_eq!(values(&restored), values(&text), "{context}\nand then\n{restored}");
            assert_eq!(comments(&restored), comments(&text), "{context}\nand then\n{restored}");
        }
    }
    assert!(changed > 180, "only {changed} of the files had anything to migrate");
}

#[test]
fn damaged_documents_are_migrated_rightly_or_refused() {
    const ODD: &[&str] = &[
        "? ", ": ", "- ", "&a ", "*a", "!!map ", "<<: ", "#", " ", "\t", "\n", "\r", ",", "[", "]",
        "{", "}", "é", "\"", "|", "---\n",
    ];
    let migration = migration(&[REVERSIBLE, ONE_WAY].concat());
    let mut migrated = 0;
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = random_text::file(&mut random);
        for _ in 0..8 {
            let at = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(at + random.usize(..3));
            let damaged = [&text[..at], ODD[random.usize(..ODD.len())], &text[end..]].concat();
            if yaml::read(&damaged).is_ok() {
                text = damaged;
            }
        }
        if let Ok(edited) = edit(&text, &migration, Direction::Forward) {
            migrated += 1;
            assert_eq!(edit(&edited, &migration, Direction::Forward), Ok(edited), "seed {seed}");
        }
    }
    assert!(migrated > 50, "only {migrated} were migrated");
}
