//! `diff --format html` in a real browser.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::browser::Browser;
use crate::support::{Scratch, repository};

const MARKUP: &str = r#"<img src="picture.png" onerror="window.ran=1"></script><script>window.ran=1</script> [x](javascript:window.ran=1)"#;
const MOVED: &str = "widgets.example.com/v1.spec.tolerations";

pub fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

pub fn crd(kind: &str, spec: Value) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": object(json!({"spec": spec}))});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// A page with a move, a new field whose texts hold markup, a risk in a second CRD, and `filler`
/// more fields that stay as they are.
fn page(filler: usize) -> Scratch {
    let text = json!({"type": "string"});
    let tolerations =
        json!({"type": "array", "items": object(json!({"key": text, "effect": text}))});
    let kept = object((0..=filler).map(|at| (format!("field{at}"), text.clone())).collect());
    let described =
        |words: &str| json!({"type": "string", "description": format!("{words} {MARKUP}")});
    let mut added = described("See [the guide](https://example.com/guide).");
    added["enum"] = json!([MARKUP]);
    let old = json!({"kept": kept, "note": described("Old."), "manager": object(json!({"tolerations": tolerations, "image": text}))});
    let new = json!({"kept": kept, "note": described("New."), "manager": object(json!({"image": text})), "tolerations": tolerations, MARKUP: added});
    let scratch = Scratch::new();
    for (file, spec, default) in [("old.json", old, "a"), ("new.json", new, MARKUP)] {
        let gadget = crd("Gadget", object(json!({"mode": {"type": "string", "default": default}})));
        let items = [crd("Widget", object(spec)), gadget];
        scratch
            .write(file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string());
    }
    let run = scratch.run(&["diff", "old.json", "new.json", "--format", "html"]).exits(1);
    scratch.write("page.html", run.stdout);
    scratch
}

fn shows(browser: &mut Browser, name: &str) -> bool {
    browser.visible(".tree b").iter().any(|shown| shown == name)
}

#[test]
fn the_page_loads_nothing_runs_no_users_text_and_reads_without_scripts() {
    let (scratch, mut browser) = (page(0), Browser::start());
    for has_scripts in [true, false] {
        browser.call("Emulation.setScriptExecutionDisabled", json!({"value": !has_scripts}));
        browser.open(&scratch.path("page.html"), "");
        assert_eq!(browser.visible("h1"), ["1 breaking change"]);
        assert_eq!(browser.visible("nav").len(), usize::from(has_scripts));
        assert!(browser.visible("pre")[0].contains("manager:\n    tolerations:\n"));
        assert!(browser.visible(".panes")[0].contains("crdsmith migrate plan"));
        assert_eq!(
            browser.visible(".end"),
            ["moved to spec.tolerations", "moved here from spec.manager.tolerations"]
        );
        assert!(shows(&mut browser, MARKUP) && !shows(&mut browser, "field0"));
        assert_eq!(browser.visible(".text ins"), ["New."]);
        assert_eq!(browser.visible(".text a"), ["the guide"]);

        let counts = "[window.ran ?? 0, document.images.length, document.scripts.length]";
        assert_eq!(browser.evaluate(counts), json!([0, 0, 1]));
        let strays = "[...document.links].map(it => it.getAttribute('href'))\
                      .filter(it => !document.getElementById(decodeURIComponent(it.slice(1))))";
        assert_eq!(
            browser.evaluate(&format!("[...new Set({strays})]")),
            json!(["https://example.com/guide"])
        );
        let count =
            |method: &str| browser.events.iter().filter(|event| event["method"] == method).count();
        let noise = count("Runtime.exceptionThrown") + count("Log.entryAdded");
        assert_eq!((count("Network.requestWillBeSent"), noise), (1, 0), "{:#?}", browser.events);
    }
}

#[test]
fn search_filters_links_and_keys_work_on_small_and_large_pages() {
    let mut browser = Browser::start();
    for filler in [0, 2_600] {
        let scratch = page(filler);
        browser.open(&scratch.path("page.html"), "");
        browser.press(["/", "f", "i", "e", "l", "d", "0"]);
        assert_eq!(browser.visible(".tree b"), ["v1", "spec", "kept", "field0"]);
        browser.press(["!"]);
        assert_eq!(browser.visible("#nothing").len(), 1);
        browser.press(["Escape"]);
        assert!(!shows(&mut browser, "field0"));

        browser.click("button.risky");
        assert_eq!(browser.visible(".card .subject"), ["spec.mode"]);
        assert_eq!(browser.visible(".tree b"), ["v1", "spec", "mode"]);
        browser.click("button.risky");
        browser
            .evaluate("crd.value = 'gadgets.example.com'; crd.dispatchEvent(new Event('input'))");
        assert_eq!(browser.visible(".crd h3"), ["Gadget"]);
        assert_eq!(browser.visible(".card .subject"), ["spec.mode"]);

        browser.press(["Escape", "j", "j", "k", "ArrowLeft"]);
        assert_eq!(browser.visible(":focus .subject"), ["spec.manager.tolerations"]);
        assert_eq!(browser.visible(".move").len(), 0);
        browser.press(["ArrowRight"]);
        assert_eq!(browser.visible(".move").len(), 1);

        browser.open(&scratch.path("page.html"), "#widgets.example.com/v1.spec.kept.field0");
        assert_eq!(browser.visible(":focus b"), ["field0"]);
        assert_eq!(
            browser.evaluate("document.querySelector(':focus .self').hash === location.hash"),
            true
        );
    }
}

#[test]
fn a_move_is_drawn_in_light_and_dark_and_on_a_phone() {
    let (scratch, mut browser) = (page(0), Browser::start());
    let mut backgrounds = Vec::new();
    for (scheme, width) in [("light", 1200), ("dark", 360)] {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"features": features}));
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.open(&scratch.path("page.html"), "");
        browser.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))",
        );
        let top = |browser: &mut Browser, element: &str, edge: &str| {
            browser.evaluate(&format!("{element}.getBoundingClientRect().{edge}")).as_f64().unwrap()
        };
        let line = "document.querySelector('.tree path')";
        let from = top(&mut browser, line, "top")
            - top(&mut browser, "document.querySelector('.left')", "top");
        let to = top(&mut browser, line, "bottom")
            - top(&mut browser, &format!("document.getElementById('{MOVED}')"), "top");
        assert!([from, to].iter().all(|offset| (0.0..28.0).contains(offset)), "{from} {to}");
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
    browser.click("#theme");
    assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), backgrounds[0]);
    browser.load("Page.reload", json!({}));
    assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), backgrounds[0]);
}

#[test]
fn a_key_with_a_dot_is_not_taken_for_a_nested_field() {
    let (scratch, mut browser) = (Scratch::new(), Browser::start());
    scratch.copy(&repository("tests/fixtures/diff/cases/dotted-key"), "");
    let run = scratch.run(&["diff", "dotted-old.json", "dotted-new.json", "--format", "html"]);
    scratch.write("page.html", run.exits(1).stdout);
    browser.open(&scratch.path("page.html"), "#widgets.example.com/v1.spec.a.b");
    assert_eq!(browser.visible(":focus b"), ["b"]);
    assert!(!browser.visible(".changed > p > b").contains(&"a.b".into()));
    let ids = "[...document.querySelectorAll('[id]')].map(it => it.id)";
    assert_eq!(browser.evaluate(&format!("new Set({ids}).size === {ids}.length")), true);
}
