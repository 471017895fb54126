use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::*;

#[path = "../../../../tests/support/random_json.rs"]
mod random_json;

fn value(text: &str) -> Value {
    read(text).unwrap().remove(0).value
}

fn spelled<'a>(text: &'a str, path: &str) -> &'a str {
    let document = read(text).unwrap().remove(0);
    &text[document.layout.at(&path.parse().unwrap()).unwrap().span.clone()]
}

#[test]
fn scalars_mean_what_they_do_to_kubectl() {
    assert_eq!(
        value("[on, n, yEs, 0644, 0x1F, 1_000, 1e3, 1.5, 08, 1:30, 2024-01-02, ~, '', !!str 1]"),
        json!([
            true,
            false,
            "yEs",
            420,
            31,
            1000,
            1000,
            1.5,
            8,
            "1:30",
            "2024-01-02",
            null,
            "",
            "1"
        ])
    );
    assert_eq!(
        value("on: 1\n010: 2\n\"no\": 3\nx:"),
        json!({"true": 1, "8": 2, "no": 3, "x": null})
    );
}

#[test]
fn merge_keys_apply_where_they_stand() {
    let text = "a: &a {p: 1, q: 1}\nb: {p: 2, <<: [*a, {q: 3, r: 3}], r: 4}";
    let document = read(text).unwrap().remove(0);
    assert_eq!(document.value["b"], json!({"p": 1, "q": 1, "r": 4}));
    assert_eq!(document.repeated_keys, []);
}

#[test]
fn the_last_of_a_repeated_key_wins_and_is_noted() {
    let document = read("a: 1\na: 2\n").unwrap().remove(0);
    assert_eq!((document.value, document.repeated_keys), (json!({"a": 2}), vec![("a".into(), 2)]));
}

#[test]
fn a_block_scalar_ends_in_a_line_feed_even_if_the_file_does_not() {
    assert_eq!(value("a:\n- |\n  text"), json!({"a": ["text\n"]}));
    assert_eq!(value("a: |-\n  text"), json!({"a": "text"}));
    assert_eq!(spelled("a: >\n  text", "a"), ">\n  text");
}

#[test]
fn empty_documents_are_left_out() {
    assert_eq!(read("---\n# nothing\n---\na: 1\n---\n").unwrap().len(), 1);
    assert_eq!(read("").unwrap(), []);
}

#[test]
fn a_document_after_a_separator_may_start_with_a_bom() {
    let text = "a: 1\r\n---\r\n\u{FEFF}b: 2\r\nc: 3\r\n";
    let documents = read(text).unwrap();
    assert_eq!(documents[1].value, json!({"b": 2, "c": 3}));
    let last = documents[1].layout.at(&"c".parse().unwrap()).unwrap();
    assert_eq!((last.line, &text[last.span.clone()]), (4, "3"));
}

#[test]
fn json_objects_may_follow_one_another() {
    let documents = read("{\"a\": 1}\n{\n\t\"b\": 2.0\n}").unwrap();
    assert_eq!(documents[1].value, json!({"b": 2}));
    assert_eq!(documents[1].layout.line_of(&"b".parse().unwrap()), 3);
}

#[test]
fn unicode_line_breaks_end_a_line_in_yaml_but_not_in_json() {
    let text = "a: |-\n  q\n\u{2028}  0\nb: 'x \u{2029}  y\u{85}  z'\nc:\u{2028}\n- d\n";
    assert_eq!(value(text), json!({"a": "q\n\u{2028}0", "b": "x\u{2029}y z", "c": ["d"]}));
    let list = read(text).unwrap().remove(0).layout.entry("c").unwrap().value.clone();
    assert_eq!((list.line, list.item(0).unwrap().line, &text[list.span]), (6, 6, "- d"));
    assert_eq!(value("{\"a\": \"x \u{2028} y\"}"), json!({"a": "x \u{2028} y"}));
}

#[test]
fn an_apostrophe_may_be_escaped_between_double_quotes() {
    let text = r#"["\'a\'", "\\'", 'C:\', b\'c]"#;
    assert_eq!(value(text), json!(["'a'", "\\'", "C:\\", "b\\'c"]));
}

#[test]
fn errors_have_line_and_column() {
    let error = read("a: 1\né: [1, .inf]\n").unwrap_err();
    assert_eq!((error.line, error.column), (2, 8));
}

#[test]
fn a_plain_value_does_not_go_on_after_a_comment() {
    for margin in ["  ", "\t", "\t "] {
        assert!(read(&format!("a: b\n{margin}# c\n  d\n")).is_err(), "{margin:?}");
        assert_eq!(value(&format!("a: b\n  c\n{margin}# d\ne: f")), json!({"a": "b c", "e": "f"}));
    }
}

#[test]
fn spans_hold_the_value_and_nothing_else() {
    let text = "a: 'x' # c\nb: &n !!str |- # c\n  one\n  two \n\n# c\nc:\n- d: [1, {e: 2}] # c\n  f: # c\n\ng: >\nh: é # c\n";
    assert_eq!(spelled(text, "a"), "'x'");
    assert_eq!(spelled(text, "b"), "&n !!str |- # c\n  one\n  two ");
    assert_eq!(spelled(text, "c"), "- d: [1, {e: 2}] # c\n  f:");
    assert_eq!(spelled(text, "c[0].d"), "[1, {e: 2}]");
    assert_eq!(spelled(text, "c[0].d[1]"), "{e: 2}");
    assert_eq!(spelled(text, "g"), ">");
    assert_eq!(spelled("a:\n- - - 1\n", "a"), "- - - 1");
    assert_eq!(spelled("a:\n- - - 1\n", "a[0]"), "- - 1");
    assert_eq!(spelled("a:\n- - - 1\n", "a[0][0]"), "- 1");
    assert_eq!(spelled("a:\n- # c\n  # d\n  -1\n", "a"), "- # c\n  # d\n  -1");
    assert_eq!(spelled(text, "h"), "é");
    assert_eq!(spelled("a:\n  - 1\n  -\nb: 1", "a"), "- 1\n  -");
}

#[test]
fn expansion_and_nesting_are_bounded() {
    let mut bomb = String::from("a0: &a0 [x, x]\n");
    for level in 1..40 {
        bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    assert!(read(&bomb).unwrap_err().message.contains("expand past the limit"));
    assert!(read("a: &a [*a]").unwrap_err().message.contains("its own anchor"));
}

#[test]
fn aliasing_is_excessive_exactly_where_go_yaml_says_so() {
    let list = format!("[{}]", "x, ".repeat(999));
    let mapping = format!("{{p: [{}]}}", "x, ".repeat(997));
    for (anchored, item, most) in [(list, "*a, ", 110), (mapping, "{<<: [*a]}, ", 124)] {
        let text = |uses: usize| format!("a: &a {anchored}\nb: [{}]\n", item.repeat(uses));
        assert_eq!(read(&format!("{0}---\n{0}", text(most))).unwrap().len(), 2);
        assert!(read(&text(most + 1)).unwrap_err().message.contains("excessive aliasing"));
    }
}

#[test]
fn every_encoding_reads_and_writes_back() {
    for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
        assert_eq!(decode(encoding.encode("a: é😀\n")).unwrap(), ("a: é😀\n".into(), encoding));
    }
    assert_eq!(decode(b"a: 1\nb: \xE9".to_vec()).unwrap_err().line, 2);
}

#[test]
fn keys_are_in_go_yaml_order() {
    let keys =
        ["~z", "IPs", "a_b", "a1", "a2", "a02", "a10", "aB", "ab", "client_ca", "clientAuth"];
    let map: Value = keys.iter().map(|key| (*key, 0)).collect();
    assert_eq!(emit(&map).unwrap(), keys.map(|key| format!("{key}: 0\n")).concat());
}

#[test]
fn a_wide_mapping_is_written_and_found_like_a_narrow_one() {
    let text: String = (0..2000).map(|number| format!("k{number}: 0\n")).collect();
    assert_eq!(emit(&value(&text)).unwrap(), text);
    let layout = read(&(text + "k7: 1\n")).unwrap().remove(0).layout;
    let line = |name| layout.entry(name).map(|entry| entry.key.line);
    assert_eq!([line("k8"), line("k7"), line("k")], [Some(9), Some(2001), None]);
}

#[test]
fn scalars_take_go_yaml_styles() {
    for (value, expected) in [
        (json!("on"), "\"on\""),
        (json!("1:30"), "\"1:30\""),
        (json!("2024-02-29"), "\"2024-02-29\""),
        (json!("2024-02-30"), "2024-02-30"),
        (json!("1e999"), "1e999"),
        (json!("it's: x"), "'it''s: x'"),
        (json!("a\tb😀"), "\"a\\tb\\U0001F600\""),
        (json!("a\n\nb"), "|-\n  a\n\n  b"),
        (json!(" a\n"), "|2\n   a"),
        (json!(1.0), "1"),
        (json!(0.00001), "1e-05"),
        (json!(1000000.5), "1.0000005e+06"),
        (json!(i64::MAX as f64), "9223372036854776000"),
        (json!(i64::MIN as f64), "-9.223372036854776e+18"),
    ] {
        assert_eq!(emit(&json!({"k": value})).unwrap(), format!("k: {expected}\n"));
    }
}

#[test]
fn text_that_kubectl_would_change_is_refused() {
    let error = emit(&json!({"a": [{"b": "x\u{85}y"}]})).unwrap_err();
    assert_eq!(error.to_string(), "a[0].b holds U+0085, which kubectl cannot carry; remove it");
}

#[test]
fn what_is_written_reads_back_equal() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let original = random_json::object(&mut random, 3);
        let text = emit(&original).unwrap();
        assert_eq!(value(&text), original, "{text}");
        let second_opinion: Value = serde_yaml::from_str(&text).unwrap();
        assert_eq!(second_opinion, original, "{text}");
    }
}
