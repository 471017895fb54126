use super::*;

const ITEM: &str =
    "- kind: Thing\n  # A comment, with a \" in it.\n  notes: |+\n    - one\n\n  size: 1\n";
const JSON_ITEM: &str =
    r#"{"kind": "Thing", "notes": ["\"}, {\\", {"items": [{}, {}]}], "size": 1}"#;

/// Each item, or else document, with its line.
fn objects(documents: Vec<Document>, lines_before: usize) -> Vec<(Value, usize)> {
    let of_document = |Document { value, layout, .. }| match layout.entry("items") {
        Some(items) => (value["items"].as_array().into_iter().flatten().enumerate())
            .map(|(at, item)| (item.clone(), items.value.item(at).map_or(0, |node| node.line)))
            .collect(),
        None => vec![(value.clone(), layout.line)],
    };
    let objects = documents.into_iter().flat_map(of_document);
    objects.map(|(value, line)| (value, line + lines_before)).collect()
}

/// How many pieces gave what the whole text gives. `None` if it has to be read whole.
fn compare(text: &str) -> Option<usize> {
    let pieces = pieces(text, 1);
    let read_piece = |piece: &Piece<'_>| Some(objects(piece.read()?.1, piece.lines_before));
    let found = pieces.iter().map(read_piece).collect::<Option<Vec<_>>>()?;
    assert_eq!(Ok(found.concat()), read(text).map(|documents| objects(documents, 0)), "{text}");
    Some(pieces.len())
}

fn samples() -> Vec<(String, usize)> {
    let (items, json) = (ITEM.repeat(3), [JSON_ITEM; 3]);
    let indented = items.replace("\n ", "\n   ").replace("- kind", "  - kind");
    let dump = format!("apiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  continue: \"\"\n");
    let pretty =
        format!("{{\n \"items\": [\n  {}\n ],\n \"kind\": \"List\"\n}}\n", json.join(",\n  "));
    vec![
        (dump.replace('\n', "\r\n"), 3),
        (format!("a: 1\n---\n{dump}---\n{dump}...\n--- {{b: 2}}"), 8),
        (format!("kind: ThingList\nitems: # All.\n\n# First.\n{}", indented.trim_end()), 3),
        (format!(r#"{{"kind":"List","items":[{}]}}"#, json.join(",")), 3),
        (format!("---\n{{\n  items: [{},],\n  kind: \"List\",\n}}\n", json.join(", ")), 3),
        (format!("{pretty}{JSON_ITEM}{pretty}"), 7),
        (dump.replace("size: 1", "size: &a 1\n  same: *a"), 3),
        (dump, 3),
    ]
}

#[test]
fn lists_are_cut_between_items_in_every_style() {
    for (text, count) in samples() {
        assert_eq!(compare(&text), Some(count), "{text}");
    }
}

#[test]
fn what_reaches_across_items_is_never_misread() {
    let list = |first: &str, last: &str| format!("items:\n{first}{ITEM}{ITEM}{last}kind: List\n");
    assert_eq!(compare(&list("- &a {b: 1}\n", "- *a\n")), None);
    assert_eq!(compare(&list("- 'a\n", "- b'\n")), None);
    // The last alias is for the second anchor.
    assert_eq!(compare(&format!("apiVersion: &a v1\n{}", list("- &a b\n", "- *a\n"))), Some(1));
    assert_eq!(compare(&format!("sops: {{mac: a}}\n{}", list("", ""))), Some(1));
    assert_eq!(compare(&format!("kind: Thing\n{}", list("", ""))), Some(1));
}

#[test]
fn the_limits_on_aliases_are_for_the_whole_list() {
    let item = format!("- [&a {}, {}]\n", "x".repeat(40_000), "*a, ".repeat(300));
    let list = |items| format!("kind: List\nitems:\n{}", item.repeat(items));
    assert_eq!(compare(&list(2)), Some(2));
    assert_eq!(compare(&list(3)), None);
}

#[test]
fn damaged_lists_read_as_they_do_whole_or_not_at_all() {
    const ODD: &[&str] = &[
        "- ",
        "\n- ",
        "&a ",
        "*a",
        "#",
        " ",
        "\t",
        "\n",
        "\r",
        ",",
        "[",
        "]",
        "{",
        "}",
        "é",
        "\"",
        "'",
        "|",
        "\n---\n",
        "\nitems:\n",
        "\nkind: a\n",
    ];
    let (mut random, mut cut) = (fastrand::Rng::with_seed(1), 0);
    for (sample, _) in samples() {
        for _ in 0..150 {
            let mut text = sample.clone();
            for _ in 0..random.usize(1..3) {
                let at = text.floor_char_boundary(random.usize(..text.len()));
                text.insert_str(at, ODD[random.usize(..ODD.len())]);
            }
            assert_eq!(check(&text).err(), read(&text).err(), "{text}");
            cut += usize::from(compare(&text).is_some_and(|count| count > 1));
        }
    }
    assert!(cut > 200, "only {cut} were cut");
}
