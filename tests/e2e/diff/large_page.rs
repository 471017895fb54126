//! The page of a release with 12,000 fields, used as a reviewer would.

use std::sync::LazyLock;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::browser::Browser;
use super::page::{crd, object};
use crate::support::Scratch;
use crate::support::offers::{accepted, offered};

const KINDS: [&str; 4] = ["Gateway", "Probe", "Route", "Scrape"];
const LISTENERS: &str = "#gateways.example.com/v1.spec.listeners";

fn list(items: Value) -> Value {
    json!({"type": "array", "maxItems": 9, "items": items})
}

/// Every kind has one cause at 31 places, one risk, and a new field. Gateway has two more breaks.
fn spec(kind: &str, is_new: bool) -> Value {
    let text = json!({"type": "string"});
    let filled = if is_new { json!({"type": "string", "minLength": 1}) } else { text.clone() };
    let many = |prefix: &str, number: usize, field: &Value| {
        object((0..number).map(|at| (format!("{prefix}{at}"), field.clone())).collect())
    };
    let backend = object(json!({"weight": {"type": "integer"}, "messageType": filled}));
    let mut rules = list(object(json!({"backendRefs": list(backend)})));
    rules["description"] =
        format!("Each has a weight. {}", if is_new { "New." } else { "Old." }).into();
    let mut spec = json!({
        "alerts": many("alert", 30, &filled),
        "mode": {"type": "string", "default": format!("{kind} {is_new}")},
        "rules": rules,
        "template": many("part", 60, &many("field", 49, &text)),
    });
    if is_new {
        spec[format!("new{kind}")] = many("option", 20, &text);
    }
    if kind == "Gateway" {
        let rule = |at: usize| json!({"rule": format!("self.size() != {at}"), "message": "Not so many. ".repeat(12)});
        let last = if is_new { "A new end." } else { "The end." };
        spec["listeners"] = list(text.clone());
        spec["listeners"]["description"] =
            (("A long text. ".repeat(30) + "\n\n").repeat(20) + last).into();
        spec["listeners"]["x-kubernetes-validations"] =
            (if is_new { 1 } else { 3 }..9).map(rule).collect();
    }
    object(spec)
}

fn sides() -> Scratch {
    let scratch = Scratch::new();
    for (file, is_new) in [("old.json", false), ("new.json", true)] {
        let items = KINDS.map(|kind| crd(kind, spec(kind, is_new)));
        scratch
            .write(file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    }
    scratch
}

static PAGE: LazyLock<String> = LazyLock::new(|| {
    sides().run(&["diff", "old.json", "new.json", "--format", "html"]).exits(1).stdout
});

fn open(fragment: &str) -> (Browser, Scratch) {
    let (scratch, mut browser) = (Scratch::new(), Browser::start());
    browser.open(&scratch.write("page.html", &*PAGE).path("page.html"), fragment);
    (browser, scratch)
}

impl Browser {
    fn enter(&mut self, id: &str, value: &str) {
        self.evaluate(&format!(
            "{id}.focus(); {id}.value = {value:?}; {id}.dispatchEvent(new Event('input'))"
        ));
    }

    /// The id of the card or row that has the focus.
    fn place(&mut self) -> Value {
        self.evaluate("document.activeElement.closest('[id]').id")
    }

    /// Whether all of an element is on the screen, with nothing over it.
    fn has_in_view(&mut self, selector: &str) -> bool {
        let is_on_top = "y => it.contains(document.elementFromPoint(box.left + 2, y))";
        self.evaluate(&format!(
            "{{ const it = document.querySelector({selector:?}), box = it.getBoundingClientRect();
                [box.top + 2, box.bottom - 2].every({is_on_top}) }}"
        )) == true
    }

    fn go_back(&mut self) {
        self.evaluate(
            "new Promise(done => { addEventListener('hashchange', () => done()); history.back() })",
        );
    }
}

#[test]
fn the_waiver_that_is_copied_from_a_card_accepts_that_card_alone() {
    let (mut browser, _page) = open("");
    let permissions = json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]});
    browser.call("Browser.grantPermissions", permissions);
    browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
    browser.click(".waiver .copy");
    let copied = browser.evaluate("navigator.clipboard.readText()");
    let waivers = offered(&PAGE, "html");
    assert_eq!(
        serde_yaml::from_str::<Value>(copied.as_str().unwrap()).unwrap()["waivers"][0],
        waivers[0]
    );
    assert_eq!(
        browser.evaluate("document.querySelector('.waiver code').textContent"),
        "crdsmith.yaml"
    );

    let findings = accepted(&sides(), &["old.json", "new.json"], &waivers);
    assert_eq!(findings.iter().map(Vec::len).collect::<Vec<_>>(), [124, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn counts_have_one_unit() {
    let (mut browser, _page) = open("");
    assert_eq!(browser.visible("h1"), ["3 breaking changes"]);
    assert!(browser.visible("header p")[1].contains("3 breaking, 4 risky, 4 new, 1 safe"));
    let counts = ["Breaking 3", "Risky 4", "New API 4", "Safe 1"];
    assert_eq!(browser.visible("#levels button"), counts);
    assert_eq!(browser.visible(".group h2"), counts);
    let tallies = ["3 breaking", "1 risky", "1 new", "1 safe"];
    assert_eq!(browser.visible("[id^='gateways'] > summary > .tally"), tallies);
    browser.click("[id='probes.example.com/v1.spec.alerts'] summary");
    assert_eq!(browser.visible("[id='probes.example.com/v1.spec.alerts'] .below"), ["1 change"]);
}

#[test]
fn counts_follow_the_filters() {
    let (mut browser, _page) = open("");
    browser.enter("crd", "probes.example.com");
    let counts = ["Breaking 1", "Risky 1", "New API 1", "Safe 1"];
    assert_eq!(browser.visible("#levels button"), counts);
    assert_eq!(browser.visible(".group h2"), counts);
    browser.click("button.risky");
    assert_eq!(
        browser.visible(".group h2, #status, .crd > summary > .tally"),
        ["1 of 12 changes", "Risky 1", "1 risky"]
    );
    browser.press(["Escape"]);
    browser.enter("search", "listeners");
    assert_eq!(browser.visible("#status"), ["2 of 12 changes · 1 matching field"]);
    assert_eq!(browser.visible("#levels b"), ["2", "0", "0", "0"]);
}

#[test]
fn a_search_unfolds_and_marks_a_field_whose_parent_mentions_it() {
    let (mut browser, _page) = open("");
    browser.enter("search", "WEIGHT");
    assert_eq!(browser.visible(".tree b mark"), ["weight"; 4]);
    assert_eq!(browser.visible(".tree .text mark"), ["weight"; 4]);
    browser.press(["Escape"]);
    assert_eq!(browser.evaluate("document.querySelectorAll('mark').length"), 0);
}

#[test]
fn a_search_takes_a_path_in_either_spelling() {
    let (mut browser, _page) = open("");
    for path in
        ["spec.rules.backendRefs", "spec.rules[].backendRefs", ".spec.rules[0].backendRefs[*]"]
    {
        browser.enter("search", path);
        assert_eq!(browser.visible(".card .what"), ["minLength 1 added"], "{path}");
        assert_eq!(browser.visible(".extent"), ["4 of 124 places"]);
        assert_eq!(browser.visible(".tree .found"), ["backendRefs"; 4]);
    }
}

#[test]
fn a_search_and_a_crd_reach_every_place_of_a_cause() {
    let (mut browser, _page) = open("");
    browser.enter("search", "messageType");
    assert_eq!(browser.visible(".breaking .places mark"), ["messageType"; 4]);
    browser.enter("search", "option9");
    assert_eq!(browser.visible(".group h2"), ["New API 4"]);
    browser.enter("search", "");
    browser.enter("crd", "scrapes.example.com");
    browser.click(".card:not([hidden]) > summary");
    assert_eq!(browser.visible(".breaking .places small"), ["scrapes v1"; 31]);
}

#[test]
fn a_link_and_the_keys_land_on_the_name_of_a_field_with_a_long_text() {
    let (mut browser, page) = open("");
    for width in [1200, 360] {
        let screen =
            json!({"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.open(&page.path("page.html"), LISTENERS);
        for keys in [&[][..], &["j", "k"], &["k", "j"]] {
            browser.press(keys.iter().copied());
            assert_eq!(browser.place(), LISTENERS[1..]);
            assert!(
                browser.has_in_view(":focus b") && browser.has_in_view(":focus + .finding"),
                "{width} {keys:?}"
            );
        }
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    }
    let tops = "[...document.querySelectorAll(':focus ~ .terms > *')].map(it => it.offsetLeft)";
    assert_eq!(browser.evaluate(&format!("[{tops}.length, new Set({tops}).size]")), json!([8, 1]));
}

#[test]
fn a_changed_description_keeps_its_paragraphs() {
    let (scratch, mut browser) = (Scratch::new(), Browser::start());
    for (file, last) in [("old.json", "Old."), ("new.json", "New.")] {
        let spec = json!({"type": "object", "description": format!("One.\n\nTwo.\n\n{last}")});
        scratch.write(file, crd("Widget", spec).to_string());
    }
    let page = scratch.run(&["diff", "old.json", "new.json", "--format", "html"]).exits(0).stdout;
    browser.open(&scratch.write("page.html", page).path("page.html"), "");
    assert_eq!(browser.visible(".text .break").len(), 2);
}

#[test]
fn back_from_a_link_returns_to_the_card() {
    let (mut browser, _page) = open("");
    browser.press(["j", "j", "ArrowRight"]);
    let scroll = browser.evaluate("scrollY");
    browser.click("#finding-2 .places a");
    assert_eq!(browser.place(), LISTENERS[1..]);
    browser.go_back();
    assert_eq!(browser.evaluate("scrollY"), scroll);
    browser.press(["j"]);
    assert_eq!(browser.place(), "finding-3");
}

#[test]
fn back_from_another_page_keeps_the_filters() {
    let (mut browser, _page) = open("");
    browser.enter("search", "mode");
    browser.enter("crd", "routes.example.com");
    browser.click("button.risky");
    browser.press(["j"]);
    let state = "[search.value, crd.value, document.querySelector('[aria-pressed=true]').value]";
    let shown = |browser: &mut Browser| {
        (browser.evaluate(state), browser.visible(".what, .tree b"), browser.place())
    };
    let before = shown(&mut browser);
    assert_eq!(before.1.len(), 4);
    browser.load("Page.navigate", json!({"url": "about:blank"}));
    browser.load("Runtime.evaluate", json!({"expression": "history.back()"}));
    assert_eq!(shown(&mut browser), before);
}

#[test]
fn the_keys_go_on_from_the_search_and_from_the_choice_of_a_crd() {
    let (mut browser, _page) = open("");
    assert!(browser.has_in_view(".keys kbd"));
    browser.enter("search", "field48");
    browser.press(["Enter", "j"]);
    assert_eq!(browser.place(), "gateways.example.com/v1.spec.template.part1.field48");
    assert_eq!(browser.evaluate("search.value"), "field48");
    browser.press(["Escape"]);
    browser.enter("crd", "routes.example.com");
    browser.press(["j", "j"]);
    assert!(browser.visible(":focus .what")[0].contains("Route true"));
}

#[test]
fn a_cards_first_link_stays_within_the_filters() {
    let (mut browser, _page) = open("");
    browser.enter("crd", "scrapes.example.com");
    browser.enter("search", "bound-tightened");
    browser.click(".card:not([hidden]) .places > :not([hidden]) > a");
    assert_eq!(browser.place(), "scrapes.example.com/v1.spec.alerts.alert0");
    assert!(browser.has_in_view(":focus b"));
    assert_eq!(
        browser.evaluate("[search.value, crd.value]"),
        json!(["bound-tightened", "scrapes.example.com"])
    );
}
