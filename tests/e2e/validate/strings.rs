//! Formats and patterns: the same strings have to fail.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::random::{self, pick, seeded};
use super::{by_line, stream};
use crate::lint::mutations::pattern;
use crate::server::{CRDS, Server, collection_path};
use crate::support::Scratch;

const GROUP: &str = "strings.example.com";

/// Each format, and values of it that are separated by `|`.
const FORMATS: [(&str, &str); 25] = [
    ("date-time", "2024-02-29T23:59:59Z|2023-12-01t00:00:00.123+01:00"),
    ("date", "2024-02-29|0000-01-31"),
    ("duration", "1h30.5m|-.5µs|2 weeks|0|1d"),
    ("byte", "aGVsbG8=|YQ==|a+/b"),
    ("uri", "https://u:p@a.example:80/b%20c?d#e|/a|urn:a:b|a://[::1]:8/|*"),
    ("email", "a.b@c.example|Ab C <a@b>|\"a b\"@c (d)|a@[192.0.2.1]|g: a@b;"),
    ("hostname", "a-b|www.a-b.example|é.example|a1"),
    ("ipv4", "192.0.2.1|010.0.0.255|::ffff:192.0.2.1"),
    ("ipv6", "2001:db8::1|::|1:2:3:4:5:6:7:8|::ffff:192.0.2.1"),
    ("cidr", "192.0.2.0/24|2001:db8::/128|010.0.0.0/08"),
    ("mac", "00:00:5e:00:53:01|00-00-5E-00-53-01-02-03|0000.5e00.5301"),
    ("uuid", "123e4567-e89b-12d3-a456-426614174000|123E4567E89B12D3A456426614174000"),
    ("uuid3", "123e4567-e89b-32d3-0456-426614174000"),
    ("uuid4", "123e4567-e89b-42d3-a456-426614174000|123e4567-e89b-42d3-0456-426614174000"),
    ("uuid5", "123e4567-e89b-52d3-8456-426614174000|123e4567-e89b-42d3-8456-426614174000"),
    ("bsonobjectid", "0123456789abcdefABCDEF01"),
    ("isbn", "978-0-00-000000-2|1 11 111111 1"),
    ("isbn10", "1-11-111111-1|100000001X"),
    ("isbn13", "9780000000002"),
    ("creditcard", "4111 1111 1111 1111|378282246310005|30569309025904|6011111111111117"),
    ("ssn", "000-12-3456|000 12 3456"),
    ("hexcolor", "#f80|FF8800"),
    ("rgbcolor", "rgb(255, 13,0)|rgb( 1 ,2,25 )"),
    ("password", "a"),
    ("k8s-long-name", "a.b"),
];

fn spoiled(random: &mut Rng, text: &str) -> String {
    let signs: Vec<_> = "0169afTZ :-.,/+=%@#?[]<>()\"\\é\n".chars().collect();
    let mut letters: Vec<_> = text.chars().collect();
    for _ in 0..random.u8(..3) {
        let at = random.usize(..=letters.len());
        let end = (at + random.usize(..2)).min(letters.len());
        let sign = random.bool().then(|| pick(random, &signs));
        letters.splice(at..end, sign);
    }
    letters.into_iter().collect()
}

/// Each case is the keywords of a string, and strings to hold against them.
fn assert_same_failures(plural: &str, cases: &[(Value, Vec<String>)]) {
    let field = |index: usize| format!("f{index}");
    let lists = cases.iter().enumerate().map(|(index, (keywords, _))| {
        let mut items = keywords.clone();
        items["type"] = "string".into();
        (field(index), json!({"type": "array", "items": items}))
    });
    let crd = random::crd(
        GROUP,
        plural,
        json!({"type": "object", "properties": lists.collect::<Value>()}),
    );
    let objects: Vec<_> = (cases.iter().enumerate())
        .map(|(index, (_, texts))| {
            json!({
                "apiVersion": format!("{GROUP}/v1"), "kind": format!("K{plural}"),
                "metadata": {"name": "a"}, field(index): texts,
            })
        })
        .collect();
    let (server, scratch) = (Server::shared(), Scratch::new());
    server.install_crd(&crd);
    scratch.write("crd.json", crd.to_string());
    let run = scratch
        .run_with_stdin(&["validate", "--crds=crd.json", "--format=json", "-"], stream(&objects));
    let indices = |faults: &[Value], key: &str| -> BTreeSet<usize> {
        faults
            .iter()
            .map(|fault| {
                fault[key].as_str().unwrap().split(['[', ']']).nth(1).unwrap().parse().unwrap()
            })
            .collect()
    };
    let (mut total, mut refused, mut disagreements) = (0, 0, Vec::new());
    for (((keywords, texts), object), findings) in
        cases.iter().zip(&objects).zip(by_line(run.findings(), cases.len()))
    {
        let response =
            server.post(&(collection_path(&crd, "v1", "default") + "?dryRun=All"), object);
        let theirs = indices(
            response.body["details"]["causes"].as_array().map_or(&[], Vec::as_slice),
            "field",
        );
        for index in theirs.symmetric_difference(&indices(&findings, "path")) {
            let verdict = if theirs.contains(index) { "refuses" } else { "accepts" };
            disagreements.push(format!("{keywords}: the server {verdict} {:?}", texts[*index]));
        }
        (total, refused) = (total + texts.len(), refused + theirs.len());
    }
    eprintln!(
        "{total} strings against {plural}: {refused} refused, {} disagreements",
        disagreements.len()
    );
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(refused > 0 && refused < total);
}

#[test]
fn formats_refuse_the_same_strings() {
    let mut random = seeded(3);
    let cases = FORMATS.map(|(format, samples)| {
        let texts = samples.split('|').cycle().take(200).map(|sample| spoiled(&mut random, sample));
        (json!({"format": format}), texts.collect())
    });
    assert_same_failures("formats", &cases);
}

#[test]
fn patterns_refuse_the_same_strings() {
    let mut random = seeded(4);
    let mut cases = Vec::new();
    while cases.len() < 150 {
        let keywords = json!({"type": "string", "pattern": pattern(&mut random)});
        let crd =
            random::crd(GROUP, "probes", json!({"type": "object", "properties": {"a": keywords}}));
        if Server::shared().post(&format!("{CRDS}?dryRun=All"), &crd).is_success() {
            let letters =
                ["a", "a", "b", "A", "1", "é", "α", "٣", "-", " ", "\n", "{", "}", "]", "&", ":"];
            let text = |_| (0..random.u8(..5)).map(|_| pick(&mut random, &letters)).collect();
            cases.push((keywords, (0..40).map(text).collect()));
        }
    }
    assert_same_failures("patterns", &cases);
}
