//! CEL verdicts and costs, compared with the real server's.

#[path = "../cli/cel/cases.rs"]
mod cases;
mod grammar;
mod oracle;
#[path = "../cli/cel/sample.rs"]
mod sample;
mod whole_schemas;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use self::grammar::Grammar;
use self::oracle::Stored;
use self::sample::{Verdict, disagreements, with_rules};
use crate::server::{Server, collection_path};

const LIMIT: u64 = 10_000_000;

/// `CEL_SEED` picks other rules than the usual ones.
fn random_rules(count: usize) -> Vec<String> {
    let seed = std::env::var("CEL_SEED").map_or(1, |seed| seed.parse().unwrap());
    Grammar::new(seed + count as u64).rules(count)
}

fn crd_with(group: &str, rules: &[String]) -> Value {
    sample::crd(group, &with_rules(sample::schema(), rules))
}

/// A CRD in which each rule can occur so many times.
fn repeated(rules: &[String], times: u64) -> Value {
    let items = with_rules(sample::schema(), rules);
    let list = json!({"type": "array", "maxItems": times, "items": items});
    sample::crd("dry", &list)
}

/// The rules that crdsmith compiles, each with the cost that it estimates.
fn estimated(rules: &[String]) -> Vec<(String, u64)> {
    let verdicts = sample::verdicts(&sample::lint(&crd_with("dry", rules)), rules.len());
    let mut costs = vec![0; rules.len()];
    for finding in sample::lint(&repeated(rules, 2 * LIMIT)) {
        if finding["rule"] == "cel-cost-exceeded" {
            costs[sample::entry(&finding).unwrap()] =
                finding["cost"].as_u64().unwrap() / (2 * LIMIT);
        }
    }
    let all = rules.iter().cloned().zip(costs).zip(verdicts);
    all.filter(|(_, verdict)| *verdict == Verdict::Pass).map(|(rule, _)| rule).collect()
}

fn cheap(rules: &[String], most: u64) -> Vec<String> {
    estimated(rules).into_iter().filter(|(_, cost)| *cost < most).map(|(rule, _)| rule).collect()
}

#[track_caller]
fn assert_none(disagreements: &[String]) {
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn the_table_of_expressions_is_the_servers() {
    let ((rules, tabled), values) = (sample::table(sample::release()), sample::values());
    let stored = Stored::new(&crd_with("table", &[]), &values[1..2]);
    // Some of the rules are over budget, but not inside a loop whose range is taken to be empty.
    let run = |rules: &[String]| {
        let guarded: Vec<_> =
            rules.iter().map(|rule| format!("dyn(self.twin).all(_, {rule}\n)")).collect();
        Server::shared().install_crd(&crd_with("table", &guarded));
        stored.verdicts(0, &values[0], rules.len())
    };
    assert_none(&disagreements(
        &rules,
        &tabled,
        &sample::in_two_rounds(&rules, oracle::refusals, run),
    ));
}

#[test]
fn random_rules_compile_alike() {
    let rules = random_rules(1500);
    let theirs = oracle::refusals(&rules);
    let ours = sample::verdicts(&sample::lint(&crd_with("dry", &rules)), rules.len());
    let refused = theirs.iter().filter(|verdict| **verdict == Verdict::Refused).count();
    println!("{} rules, {refused} refused", rules.len());
    assert!(refused > 50 && !ours.contains(&Verdict::NotChecked));
    assert_none(&disagreements(&rules, &theirs, &ours));
}

/// Repeats each rule until it is just under the limit and just over it, where the server's message
/// gives the cost to seven digits.
#[test]
fn estimates_agree_on_both_sides_of_the_limit() {
    let mut by_times = BTreeMap::<u64, Vec<String>>::new();
    for (rule, cost) in estimated(&[sample::table(sample::release()).0, random_rules(700)].concat())
    {
        let steps = (LIMIT as f64 / cost.max(1) as f64).log(1.4).floor().max(0.0);
        for times in [steps, steps + 1.0] {
            by_times.entry(1.4_f64.powf(times).round() as u64).or_default().push(rule.clone());
        }
    }
    let (mut faults, mut over, mut all) = (Vec::new(), 0, 0);
    for (times, rules) in by_times {
        let crd = repeated(&rules, times);
        let theirs: BTreeMap<_, _> = (oracle::objections(&crd).into_iter())
            .filter_map(|(index, message)| {
                Some((index, message.split_once("factor of ")?.1.split_once('x')?.0.to_owned()))
            })
            .collect();
        let ours: BTreeMap<_, _> = (sample::lint(&crd).iter())
            .filter(|finding| finding["rule"] == "cel-cost-exceeded")
            .map(|finding| {
                (sample::entry(finding).unwrap(), factor(finding["cost"].as_u64().unwrap()))
            })
            .collect();
        for (index, rule) in rules.iter().enumerate().filter(|(i, _)| ours.get(i) != theirs.get(i))
        {
            faults.push(format!(
                "{times} times: {:?}, not {:?}: {rule}",
                ours.get(&index),
                theirs.get(&index)
            ));
        }
        (over, all) = (over + theirs.len(), all + rules.len());
    }
    println!("{all} estimates, {over} over the limit");
    assert!(over > 500 && all - over > 500);
    assert_none(&faults);
}

fn factor(cost: u64) -> String {
    match cost as f64 / LIMIT as f64 {
        factor if factor > 100.0 => "more than 100".to_owned(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    }
}

#[test]
fn random_rules_evaluate_alike() {
    let (rules, values) = (cheap(&random_rules(1200), LIMIT / 10), sample::values());
    let stored = Stored::new(&crd_with("random", &[]), &values);
    let crd = crd_with("random", &rules);
    Server::shared().install_crd(&crd);
    let (mut faults, mut seen) = (Vec::new(), BTreeMap::new());
    for (new, old) in [(0, 1), (1, 0), (2, 0), (0, 2), (1, 2)] {
        let theirs = stored.verdicts(old, &values[new], rules.len());
        let [new_object, old_object] =
            [new, old].map(|index| sample::object(&crd, "s", &values[index]));
        let ours =
            sample::verdicts(&sample::validate(&crd, &new_object, Some(&old_object)), rules.len());
        let found = disagreements(&rules, &theirs, &ours);
        faults.extend(found.iter().map(|fault| format!("{old} to {new}: {fault}")));
        ours.iter().for_each(|verdict| *seen.entry(format!("{verdict:?}")).or_insert(0) += 1);
    }
    println!("{seen:?}");
    assert!(["Pass", "Fail", "Error"].iter().all(|verdict| seen[*verdict] > 500));
    assert!(seen.get("NotChecked").unwrap_or(&0) * 100 < seen.values().sum());
    assert_none(&faults);
}

/// Pads each rule so that crdsmith tells its cost, and then to either side of the server's limit.
#[test]
fn the_cost_of_a_run_is_close_to_the_servers() {
    const RUN_LIMIT: u64 = 1_000_000;
    let mut rules = cheap(&random_rules(130), 10_000);
    rules.retain(|rule| !rule.contains("oldSelf"));
    rules.truncate(60);
    let padded = |(index, rule): (usize, &String)| {
        format!(
            "self.pick != {index} || ((({rule}) || true) \
             && sets.intersects(self.pad, self.pad) && 0 in self.trim)"
        )
    };
    let mut schema =
        with_rules(sample::schema(), &rules.iter().enumerate().map(padded).collect::<Vec<_>>());
    let zeros =
        |most: u64| json!({"type": "array", "maxItems": most, "items": {"type": "integer"}});
    schema["properties"]["pick"] = json!({"type": "integer"});
    (schema["properties"]["pad"], schema["properties"]["trim"]) = (zeros(999), zeros(5000));
    let (crd, sample_spec) = (sample::crd("run", &schema), sample::values().remove(0));
    Server::shared().install_crd(&crd);
    let object = |pick: usize, trim: u64| {
        let mut spec = sample_spec.clone();
        (spec["pick"], spec["pad"], spec["trim"]) =
            (pick.into(), vec![0; 999].into(), vec![0; trim as usize].into());
        sample::object(&crd, &format!("s{pick}"), &spec)
    };
    let items: Vec<_> = (0..rules.len()).map(|pick| object(pick, 1)).collect();
    let findings =
        sample::validate(&crd, &json!({"apiVersion": "v1", "kind": "List", "items": items}), None);
    assert_eq!(findings.len(), rules.len());
    let path = format!("{}?dryRun=All", collection_path(&crd, "v1", ""));
    let mut inexact = Vec::new();
    for finding in findings {
        let (pick, cost) = (sample::entry(&finding).unwrap(), finding["cost"].as_u64().unwrap());
        let accepts = |trim| Server::shared().post(&path, &object(pick, trim)).is_success();
        let exact = RUN_LIMIT - cost + 1;
        if !accepts(exact) || accepts(exact + 1) {
            assert!(accepts(exact - 200) && !accepts(exact + 200), "{}", rules[pick]);
            inexact.push(&rules[pick]);
        }
    }
    println!("of {} rules, these cost a little more or less: {inexact:#?}", rules.len());
    assert!(inexact.len() * 20 <= rules.len());
}

#[test]
fn the_limits_on_nesting_are_the_servers() {
    let (rules, refused): (Vec<_>, Vec<_>) = sample::nested_rules().into_iter().unzip();
    let theirs = oracle::refusals(&rules);
    assert_eq!(
        theirs.iter().map(|verdict| *verdict == Verdict::Refused).collect::<Vec<_>>(),
        refused
    );
}
