//! Random kinds through random releases, on the real server. Exit 0 means that every value is in its
//! place, and any other exit that none is gone.
//!
//! `CLUSTER_CASES=300` runs more cases, and `CLUSTER_SEED=N` starts at another.

mod model;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use fastrand::Rng;
use serde_json::Value;

use self::model::{Release, Seen};
use super::backups::backups;
use super::conversion::{Webhook, use_webhook};
use super::fleet::{Fleets, version};
use crate::server::{Server, collection_path};

const AT_ONCE: usize = 8;
/// Rare cases that every run plays: a rolled-back CRD shows defaults in place of migrated values.
const ROLLBACKS_WITH_DEFAULTS: [u64; 4] = [116, 188, 253, 277];
const READY: &str = "--apply --controller-ready";

#[derive(Clone, Copy, Debug, PartialEq)]
enum OtherVersion {
    None,
    /// Served without a webhook, with the schema of v1.
    Alike,
    /// The same, but it stays as it was in the first release.
    LeftBehind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Skipped,
    Crds,
    Git,
    /// Someone applies the final CRD before any migration has run.
    AppliedEarly,
}

struct Case<'a> {
    fleets: Fleets<'a>,
    random: Rng,
    releases: Vec<Release>,
    other: OtherVersion,
    /// The version in which objects are read.
    version: &'static str,
    /// What users saw in each object when they last wrote it.
    seen: Vec<Vec<Seen>>,
    has_unstored_defaults: bool,
    is_rolled_back: bool,
    log: RefCell<Vec<String>>,
}

/// A command has refused, and the case is over.
struct Refused;

fn values(object: &Value) -> String {
    format!("{} {}", object["spec"], object["metadata"]["labels"])
}

impl<'a> Case<'a> {
    fn new(server: &'a Server, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut releases = vec![Release::first(&mut random)];
        for _ in 0..random.usize(1..=3) {
            releases.push(releases.last().unwrap().next(&mut random));
        }
        let others = [OtherVersion::Alike, OtherVersion::LeftBehind];
        let other = others.get(random.usize(..8)).copied().unwrap_or(OtherVersion::None);
        let fleets = Fleets::without_crd(server, &format!("random{seed}"));
        let (has_unstored_defaults, log) = (random.bool(), RefCell::default());
        Self {
            fleets,
            random,
            releases,
            other,
            version: "v1",
            seen: Vec::new(),
            has_unstored_defaults,
            is_rolled_back: false,
            log,
        }
    }

    fn write_crd(&self, file: &str, release: &Release) {
        let mut versions = vec![version("v1", release.schema())];
        if self.other != OtherVersion::None {
            let is_alike = self.other == OtherVersion::Alike;
            versions.push(version(
                "v1beta1",
                if is_alike { release } else { &self.releases[0] }.schema(),
            ));
            versions[1]["storage"] = false.into();
        }
        self.fleets.scratch.write(file, self.fleets.crd(&versions).to_string());
    }

    fn apply_crd(&self, file: &str) {
        self.log.borrow_mut().push(format!("apply {file}"));
        self.fleets
            .server
            .apply_crd(&serde_yaml::from_str(&self.fleets.scratch.read(file)).unwrap());
    }

    fn set_up(&mut self) {
        let target = if self.other == OtherVersion::Alike {
            "kind: Fleet"
        } else {
            "kind: Fleet, version: v1"
        };
        for (number, release) in self.releases.iter().enumerate() {
            self.write_crd(&format!("r{number}.json"), release);
            let steps: Vec<_> = release.steps.iter().map(String::as_str).collect();
            self.fleets.write_migration(&format!("m{number}.yaml"), target, &steps);
        }
        self.write_crd("bare.json", &self.releases[0].without_defaults());
        self.fleets.server.install_crd(&self.fleets.file(if self.has_unstored_defaults {
            "bare.json"
        } else {
            "r0.json"
        }));
        (0..3).for_each(|_| self.create(0));
        if self.has_unstored_defaults {
            self.apply_crd("r0.json");
        }
        self.seen = self.fleets.list().iter().map(|it| self.releases[0].seen_in(it)).collect();
    }

    /// A user creates an object in the shape of `release`.
    fn create(&mut self, release: usize) {
        let (fleets, name) = (&self.fleets, format!("o{}", self.seen.len()));
        let mut manifest = fleets.manifest(&name, Value::Null);
        self.releases[release].draw(&mut manifest, &mut self.random);
        self.log.borrow_mut().push(format!("create {manifest}"));
        let created = match self.random.bool() {
            true => fleets.server.apply(&fleets.path(&name), "gitops", &manifest),
            false => {
                fleets.server.post(&collection_path(&fleets.crd(&[]), "v1", "default"), &manifest)
            }
        };
        self.seen.push(self.releases[release].seen_in(&created.ok()));
    }

    /// A user replaces the first object with another in the shape of `release`.
    fn edit(&mut self, release: usize) {
        let mut object = self.object(0);
        self.releases[release].draw(&mut object, &mut self.random);
        self.log.borrow_mut().push(format!("replace o0 with {}", values(&object)));
        let replaced = self.fleets.server.put(&self.fleets.path("o0"), &object).ok();
        self.seen[0] = self.releases[release].seen_in(&replaced);
    }

    fn object(&self, number: usize) -> Value {
        self.fleets.server.get(&self.fleets.path_in(self.version, &format!("o{number}"))).ok()
    }

    /// Runs a command on the way to `release`. Whatever it says, each value is read or still stored.
    fn run(&self, release: usize, command: &str) -> Result<(), Refused> {
        let run = self.fleets.run(command);
        let asks_for_all = run.stdout.contains("value-may-be-hidden") && self.version == "v1";
        let report = if run.code == Some(0) { String::new() } else { run.stdout };
        self.log.borrow_mut().push(format!("{command}: {:?} {report}", run.code));
        for (number, seen) in self.seen.iter().enumerate() {
            let stored = self.fleets.in_etcd(&format!("o{number}"));
            let held = format!("{} {}", values(&self.object(number)), values(&stored));
            let gone = self.releases[release].kept(seen).find(|(.., stem)| !held.contains(stem));
            assert_eq!(gone, None, "o{number} has only {held}");
        }
        if run.code == Some(0) {
            return Ok(());
        }
        // The user takes the advice to name every migration, and the CRDs.
        let files: String = (1..=release).map(|number| format!(" -m m{number}.yaml")).collect();
        let all = format!("migrate cluster{files} --crds r{release}.json");
        match command.split_once(" --apply") {
            Some((start, flags))
                if asks_for_all && start != all && !start.contains("move.yaml") =>
            {
                self.run(release, &format!("{all} --apply{flags}"))
            }
            _ => Err(Refused),
        }
    }

    /// Runs a command after which every value has to be in its place.
    fn finish(&self, release: usize, command: &str) -> Result<(), Refused> {
        self.run(release, command)?;
        for (number, seen) in self.seen.iter().enumerate() {
            if self.other != OtherVersion::None {
                let path = self.fleets.path_in("v1beta1", &format!("o{number}"));
                let label = serde_json::json!({"metadata": {"labels": {"n": self.log.borrow().len().to_string()}}});
                self.fleets.server.merge_patch(&path, &label).ok();
            }
            let object = self.object(number);
            let misplaced = self.releases[release].misplaced(seen, &object);
            assert_eq!(misplaced, None, "o{number} is {}", values(&object));
        }
        Ok(())
    }

    /// Users go on writing the old shape between the runs. Sometimes both are undone and redone.
    fn in_two_runs(&mut self, from: usize, to: usize, command: &str) -> Result<(), Refused> {
        let (last, earlier) = (format!("{command} {READY}"), backups(&self.fleets));
        if self.random.bool() {
            return self.finish(to, &last);
        }
        self.run(to, &format!("{command} --apply"))?;
        // A delivered CRD has lost the old paths of skipped releases.
        let is_open = from + 1 == to || command.contains("--crds");
        if is_open {
            self.edit(from);
            self.create(from);
        }
        self.finish(to, &last)?;
        if is_open && self.random.bool() {
            let mut own = backups(&self.fleets);
            own.retain(|name| !earlier.contains(name));
            let backup = self.random.choice(own).unwrap();
            let restored = self.finish(from, &format!("migrate restore {backup} --apply"));
            // Such a default gives the new shape to what users wrote between the runs.
            if !self.releases[to].has_default_in_new_form() {
                restored?;
            }
            self.finish(to, &last)?;
        }
        Ok(())
    }

    fn upgrade(&mut self, from: usize, to: usize, way: Way) -> Result<(), Refused> {
        let is_rolled_back = std::mem::take(&mut self.is_rolled_back);
        let files: Vec<_> = (1..=to).map(|number| format!("m{number}.yaml")).collect();
        let generate = |fleets: &Fleets<'_>, phase| {
            let phases = (1..=to).map(|number| if number == to { phase } else { "done" });
            let listed: Vec<_> = files.iter().map(String::as_str).zip(phases).collect();
            fleets.generate(&format!("r{to}.json"), &listed);
        };
        if way == Way::Git {
            generate(&self.fleets, "expand");
            let (plan, is_careless) = ("migrate cluster --crds out.yaml", self.random.bool());
            if self.run(to, plan).is_err() || is_rolled_back {
                // The next step can still refuse.
                if is_careless && !self.has_unstored_defaults {
                    self.apply_crd("out.yaml");
                    let _ = self.finish(to, &format!("migrate cluster {READY}"));
                }
                return self.finish(to, &format!("{plan} {READY}"));
            }
            self.apply_crd("out.yaml");
            self.in_two_runs(from, to, "migrate cluster")?;
            if self.random.bool() {
                generate(&self.fleets, "tombstone");
                self.apply_crd("out.yaml");
            }
            return Ok(());
        }
        let files: String = files[from..].iter().map(|file| format!(" -m {file}")).collect();
        let command = format!("migrate cluster{files} --crds r{to}.json");
        if way == Way::AppliedEarly {
            self.apply_crd(&format!("r{to}.json"));
        }
        match way == Way::AppliedEarly || is_rolled_back {
            true => self.finish(to, &format!("{command} {READY}"))?,
            false => self.in_two_runs(from, to, &command)?,
        }
        if self.random.u8(..5) == 0 {
            self.apply_crd(&format!("r{from}.json"));
            self.finish(to, &format!("{command} {READY}"))?;
        }
        if self.random.bool() {
            self.finish(to, &format!("migrate contract{files} --apply --manifests-ready"))?;
        }
        Ok(())
    }

    /// One more release, as v2 behind a webhook.
    fn change_version(&mut self) -> Result<(), Refused> {
        let (last, fleets) = (self.releases.len() - 1, &self.fleets);
        let next = self.releases[last].next(&mut self.random);
        let mut old = version("v1", self.releases[last].schema());
        old["storage"] = false.into();
        fleets
            .scratch
            .write("new.json", fleets.crd(&[old, version("v2", next.schema())]).to_string());
        let steps: Vec<_> = next.steps.iter().map(String::as_str).collect();
        fleets.write_migration("move.yaml", "kind: Fleet, version: v1, toVersion: v2", &steps);
        self.releases.push(next);
        let webhook = Webhook::start(fleets, "--crds new.json");
        use_webhook(fleets, &webhook);
        self.run(last + 1, "migrate cluster -m move.yaml --crds new.json --apply")?;
        self.version = "v2";
        self.finish(last + 1, "migrate contract -m move.yaml --apply --manifests-ready")
    }

    fn play(&mut self) -> Result<(), Refused> {
        self.set_up();
        let (mut at, last) = (0, self.releases.len() - 1);
        for to in 1..=last {
            let ways = [Way::Skipped, Way::Crds, Way::Crds, Way::Git, Way::Git, Way::AppliedEarly];
            let way = match self.random.choice(ways).unwrap() {
                Way::Skipped if to < last => continue,
                // That apply would itself change what users see, before crdsmith has a say.
                Way::AppliedEarly if self.has_unstored_defaults => Way::Crds,
                way => way,
            };
            self.upgrade(at, to, way)?;
            if to < last && self.random.u8(..3) == 0 {
                self.apply_crd(&format!("r{at}.json"));
                self.create(at);
                self.is_rolled_back = true;
            } else {
                at = to;
            }
        }
        if self.other == OtherVersion::None && self.random.u8(..6) == 0 {
            self.change_version()?;
        }
        Ok(())
    }
}

#[test]
fn exit_0_means_every_value_is_in_place_and_any_other_that_none_is_gone() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, cases) = (number("CLUSTER_SEED", 0), number("CLUSTER_CASES", 12));
    let seeds = BTreeSet::from_iter((first..first + cases).chain(ROLLBACKS_WITH_DEFAULTS));
    let (cases, seeds) = (seeds.len(), Mutex::new(seeds.into_iter()));
    let failures = Mutex::new(Vec::new());
    // So many changes to CRDs would slow down every test on the shared server.
    let server = Server::start();
    let play = |seed| {
        let mut case = Case::new(&server, seed);
        let outcome = catch_unwind(AssertUnwindSafe(|| case.play()));
        case.fleets.server.delete(&case.fleets.crd_path());
        // A run that always refused would lose nothing either.
        let may_refuse = case.other == OtherVersion::LeftBehind;
        if !outcome.is_ok_and(|played| played.is_ok() || may_refuse) {
            let steps: Vec<_> = case.releases.iter().map(|release| &release.steps).collect();
            let log = case.log.borrow().join("\n");
            failures
                .lock()
                .unwrap()
                .push(format!("seed {seed}, {:?}: {steps:#?}\n{log}", case.other));
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| std::iter::from_fn(|| seeds.lock().unwrap().next()).for_each(play));
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(
        failures.is_empty(),
        "{} of {cases} cases failed:\n{}",
        failures.len(),
        failures.join("\n\n")
    );
}
