//! `lint` against the real server.

pub mod mutations;

use serde_json::{Value, json};

use crate::server::{CRDS, Response, Server};
use crate::support::{Run, Scratch, files_under, repository};
use crate::validate::random::{self, seeded};
use crate::validate::{by_line, is_error, is_not_checked, stream};

const GROUP: &str = "lint.example.com";

fn dry_run(crd: &Value) -> Response {
    Server::shared().post(&format!("{CRDS}?dryRun=All"), crd)
}

/// The findings for each CRD, from one run.
fn lint(crds: &[&Value]) -> Vec<Vec<Value>> {
    let arguments = ["lint", "--format=json", "--rule=crd-name-taken=off", "-"];
    by_line(
        Scratch::new().run_with_stdin(&arguments, stream(crds.iter().copied())).findings(),
        crds.len(),
    )
}

fn with_spec(plural: &str, spec: Value) -> Value {
    random::crd(GROUP, plural, json!({"type": "object", "properties": {"spec": spec}}))
}

/// Each case is a description and a CRD. Returns how many the server accepts.
fn assert_agreement(cases: &[(String, Value)]) -> usize {
    let findings = lint(&cases.iter().map(|(_, crd)| crd).collect::<Vec<_>>());
    let (mut accepted, mut not_checked, mut disagreements) = (0, 0, Vec::new());
    for ((what, crd), findings) in cases.iter().zip(findings) {
        let response = dry_run(crd);
        let errors: Vec<_> = findings.iter().filter(|finding| is_error(finding)).collect();
        accepted += usize::from(response.is_success());
        if errors.is_empty() && findings.iter().any(is_not_checked) {
            not_checked += 1;
        } else if errors.is_empty() != response.is_success() {
            disagreements.push(format!(
                "{what}\n  server: {}\n  lint: {}",
                response.message(),
                json!(errors)
            ));
        }
    }
    let total = cases.len();
    eprintln!(
        "{total} CRDs: {accepted} accepted, {not_checked} not checked, {} disagreements",
        disagreements.len()
    );
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert!(not_checked * 100 < total);
    accepted
}

#[test]
fn mutated_crds_get_the_servers_verdict() {
    let mut random = seeded(1);
    let mut cases = Vec::new();
    while cases.len() < 1500 {
        let mut base = with_spec("mutants", random::object(&mut random, 2, true));
        if random.bool() {
            base["spec"]["versions"][0]["subresources"] = json!({"status": {}});
        }
        // An edit tells most about a CRD that was fine before it.
        for _ in 0..if dry_run(&base).is_success() { 12 } else { 0 } {
            let mut crd = base.clone();
            cases.push((mutations::mutate(&mut random, &mut crd), crd));
        }
        cases.push((base.to_string(), base));
    }
    let accepted = assert_agreement(&cases);
    assert!((cases.len() / 4..cases.len() * 3 / 4).contains(&accepted), "{accepted}");
}

#[test]
fn keywords_that_say_nothing_get_the_servers_verdict() {
    let lists = "allOf anyOf oneOf enum required items x-kubernetes-list-map-keys \
                 x-kubernetes-validations";
    let mut cases = Vec::new();
    for key in lists.split(' ') {
        let empty = json!({"type": "object", key: []});
        for root in [json!({"type": "object", "properties": {"metadata": empty}}), empty] {
            let mut crd = random::crd(GROUP, "empties", root.clone());
            cases.push((root.to_string(), crd.clone()));
            crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
            cases.push((format!("{root} with a status"), crd));
        }
    }
    for (key, value) in [("additionalProperties", json!(false)), ("items", json!([]))] {
        let branches = json!([{"type": "integer", key: value}, {"type": "string"}]);
        let spec = json!({"x-kubernetes-int-or-string": true, "anyOf": branches});
        cases.push((spec.to_string(), with_spec("empties", spec)));
    }
    assert_eq!(assert_agreement(&cases), cases.len() - 11);
}

#[test]
fn the_server_drops_the_keys_that_lint_calls_empty_and_no_others() {
    let zeros = json!({
        "required": [], "anyOf": [], "enum": [], "properties": {}, "nullable": false,
        "description": "", "title": "", "format": "", "pattern": "", "uniqueItems": false,
        "x-kubernetes-validations": [], "x-kubernetes-int-or-string": false, "externalDocs": {},
        "default": {}, "example": "", "minProperties": 0, "additionalProperties": false, "not": {},
    });
    for (key, zero) in zeros.as_object().unwrap() {
        let crd = with_spec("zeros", json!({"type": "object", key: zero}));
        let is_kept = dry_run(&crd).ok()["spec"]["versions"] == crd["spec"]["versions"];
        let is_reported = lint(&[&crd])[0].iter().any(|found| found["rule"] == "crd-key-empty");
        assert_ne!(is_reported, is_kept, "{key}");
    }
}

#[test]
fn server_side_apply_refuses_a_repeated_rule_and_takes_what_generate_makes_of_it() {
    let scratch = Scratch::new();
    scratch.copy(&repository("tests/fixtures/lint/cel-rule-repeated.yaml"), "in.yaml");
    scratch.write(
        "crdsmith.yaml",
        "version: 1\nsources: [{files: in.yaml}]\noutputs: [{file: out.yaml}]\n",
    );
    scratch.run(&["generate"]).exits(0);
    let apply = |file| {
        let mut kubectl = Server::shared().kubectl();
        Run::of(
            kubectl
                .args(["apply", "--server-side", "--dry-run=server", "-f"])
                .arg(scratch.path(file)),
        )
    };
    apply("in.yaml").exits(1).says("duplicate entries");
    apply("out.yaml").exits(0);
}

#[test]
fn defaults_share_one_cost_budget() {
    let costly = json!({
        "type": "array", "maxItems": 900, "items": {"type": "integer"}, "default": vec![0; 900],
        "x-kubernetes-validations": [{"rule": "sets.intersects(self, self)"}],
    });
    let cases = [12, 13].map(|count| {
        let fields: Value = (0..count).map(|index| (format!("f{index}"), costly.clone())).collect();
        let spec = json!({"type": "object", "properties": fields});
        (format!("{count} defaults"), with_spec("defaults", spec))
    });
    assert_eq!(assert_agreement(&cases), 1);
}

/// The largest size below `refused` that is accepted.
fn last_accepted(
    mut accepted: usize,
    mut refused: usize,
    accepts: impl Fn(usize) -> bool,
) -> usize {
    assert!(accepts(accepted) && !accepts(refused));
    while refused - accepted > 1 {
        let middle = accepted.midpoint(refused);
        *(if accepts(middle) { &mut accepted } else { &mut refused }) = middle;
    }
    accepted
}

#[test]
fn the_cel_cost_limits_fall_where_the_servers_do() {
    let text = json!({"type": "string", "maxLength": 200});
    let named = json!({"type": "object", "required": ["name"], "properties": {"name": text}});
    let on_items = json!({
        "type": "string", "maxLength": 200,
        "x-kubernetes-validations": [{"rule": "self.matches('^[a-z]+$')"}],
    });
    let mut cases = Vec::new();
    for (items, rule, copies) in [
        (&text, "self.all(x, x.contains('needle'))", 1),
        (&text, "self.all(x, self.exists_one(y, x == y))", 1),
        (&text, "self.map(x, x.lowerAscii()).exists(x, x.endsWith('.com'))", 1),
        (&text, "self.all(x, isURL(x) || isQuantity(x))", 1),
        (&text, "sets.contains(self, oldSelf)", 1),
        (&named, "self.all(x, self.filter(y, y.name == x.name).size() == 1)", 1),
        (&on_items, "self.size() > 0", 1),
        (&text, "self.all(x, x.split('/').size() < 3)", 12),
    ] {
        let sized = |most: usize| {
            let rules = vec![json!({"rule": rule}); copies];
            with_spec(
                "costs",
                json!({
                    "type": "array", "items": items, "maxItems": most,
                    "x-kubernetes-validations": rules,
                }),
            )
        };
        let limit = last_accepted(1, 1 << 20, |most| dry_run(&sized(most)).is_success());
        cases.extend(
            [limit, limit + 1]
                .map(|most| (format!("{copies} of {rule} on {most} items"), sized(most))),
        );
    }
    assert_eq!(assert_agreement(&cases), cases.len() / 2);
}

fn padded(plural: &str, versions: usize, bytes: usize) -> Value {
    let description = "<>".repeat(100) + &"a".repeat(bytes);
    let mut crd = with_spec(plural, json!({"type": "string", "description": description}));
    let list = crd["spec"]["versions"].as_array_mut().unwrap();
    for number in 2..=versions {
        let mut version = list[0].clone();
        random::merge(&mut version, json!({"name": format!("v{number}"), "storage": false}));
        list.push(version);
    }
    crd
}

fn size_finding(crd: &Value) -> Value {
    lint(&[crd])
        .concat()
        .into_iter()
        .find(|finding| finding["bytes"].is_number())
        .unwrap_or_default()
}

/// The padding at which `lint` says that the limit is reached exactly.
fn padding_at_limit(plural: &str, versions: usize, over: usize) -> usize {
    let finding = size_finding(&padded(plural, versions, over));
    over - (finding["bytes"].as_u64().unwrap() - finding["limit"].as_u64().unwrap()) as usize
}

#[test]
fn the_client_side_apply_limit_is_exact() {
    let at_limit = padding_at_limit("applied", 1, 300_000);
    for (bytes, fits) in [(at_limit, true), (at_limit + 1, false)] {
        let crd = padded("applied", 1, bytes);
        let mut kubectl = Server::shared().kubectl();
        let apply = kubectl.args(["apply", "--dry-run=server", "--validate=false", "-f", "-"]);
        Run::with_stdin(apply, crd.to_string().as_bytes()).exits(i32::from(!fits));
        assert_eq!(size_finding(&crd).is_null(), fits);
    }
}

#[test]
fn the_etcd_limit_is_right_within_a_kilobyte() {
    let server = Server::shared();
    let at_limit = padding_at_limit("stored", 1, 1_600_000);
    for (versions, bytes, fits) in [
        (1, at_limit + 500, false),
        (1, at_limit - 500, true),
        (3, 900_000, true),
        (4, 900_000, false),
    ] {
        let crd = padded(&format!("stored{versions}"), versions, bytes);
        let response = server.post(CRDS, &crd);
        assert_eq!(response.is_success(), fits, "{versions} of {bytes}: {}", response.message());
        assert_eq!(is_error(&size_finding(&crd)), !fits, "{versions} of {bytes}");
        server.delete(&format!("{CRDS}/stored{versions}.{GROUP}"));
    }
}

#[test]
fn the_server_refuses_just_the_fixtures_of_errors() {
    let (server, scratch) = (Server::shared(), Scratch::new());
    for fixture in files_under(&repository("tests/fixtures/lint")) {
        // A dry run shows neither of these.
        if ["crd-too-large.yaml", "crd-name-taken.yaml"].iter().any(|name| fixture.ends_with(name))
        {
            continue;
        }
        let text = std::fs::read(&fixture).unwrap();
        let response =
            server.send("POST", &format!("{CRDS}?dryRun=All"), Some(("application/yaml", &text)));
        let run = scratch.run(&["lint", fixture.to_str().unwrap()]);
        assert_eq!(run.code == Some(0), response.is_success(), "{run}{}", response.message());
    }
}
