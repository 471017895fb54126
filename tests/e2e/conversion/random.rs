//! Random writes to random kinds, by a user who may not write the status and who tampers with the
//! annotation. What was written reads back in every version, and the server would accept all of it.
//!
//! `CONVERSION_CASES=300` runs more cases, and `CONVERSION_SEED=N` starts at another.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use fastrand::Rng;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::model::{Kind, Written, name, plain};
use super::{ANNOTATION, tenant};
use crate::cluster::conversion::{Webhook, use_webhook};
use crate::cluster::fleet::Fleets;
use crate::server::{Client, Server, collection_path};

const AT_ONCE: usize = 6;
const WRITES: u64 = 14;
/// A third version's default fills the gap that a value left between the other two.
const HARD_SEEDS: [u64; 2] = [204, 379];

struct Case<'a> {
    fleets: Fleets<'a>,
    tenant: &'a Client,
    random: Rng,
    kind: Kind,
    written: Written,
    /// Every annotation that some read has shown.
    seen: Vec<Value>,
    log: Vec<String>,
}

impl Case<'_> {
    fn path(&self, version: usize) -> String {
        self.fleets.path_in(&name(version), "a")
    }

    fn play(&mut self) {
        let (fleets, last) = (&self.fleets, self.kind.last);
        let versions: Vec<_> = (0..=last).map(|version| self.kind.version(version)).collect();
        fleets.scratch.write("new.json", fleets.crd(&versions).to_string());
        for (version, file) in (1..=last).zip(["move.yaml", "next.yaml"]) {
            let target = format!("kind: Fleet, version: v{version}, toVersion: {}", name(version));
            fleets.write_migration(file, &target, &self.kind.steps_to(version));
        }
        let webhook =
            Webhook::start(fleets, ["--crds new.json", "--crds new.json -m next.yaml"][last - 1]);
        use_webhook(fleets, &webhook);
        fleets.server.install_crd(&fleets.file("new.json"));

        let version = self.random.usize(..=last);
        (100..106)
            .for_each(|serial| self.written.edit(&self.kind, version, serial, &mut self.random));
        let mut manifest = fleets.manifest("a", self.kind.spec(version, &self.written));
        manifest["apiVersion"] = format!("{}/{}", fleets.group, name(version)).into();
        self.log.push(format!("create {manifest}"));
        self.tenant.apply(&self.path(version), "tenant", &manifest).ok();
        self.check(None);
        for serial in 1000..1000 + WRITES {
            let version = self.random.usize(..=last);
            match self.random.u8(..6) {
                0 => self.write_status(version, serial),
                _ => self.write(version, serial),
            }
        }
    }

    fn write_status(&mut self, version: usize, serial: u64) {
        self.written.phase = format!("phase{serial}").into();
        let patch = json!({"status": {self.kind.status_field(version): self.written.phase}});
        self.log.push(format!("{} {patch}", name(version)));
        self.fleets.server.merge_patch(&(self.path(version) + "/status"), &patch).ok();
        self.check(None);
    }

    fn write(&mut self, version: usize, serial: u64) {
        let (mut object, mut edited) =
            (self.tenant.get(&self.path(version)).ok(), self.written.clone());
        edited.edit(&self.kind, version, serial, &mut self.random);
        object["spec"] = self.kind.spec(version, &edited);
        object["status"] = json!({self.kind.status_field(version): "forged"});
        object["metadata"].as_object_mut().unwrap().remove("managedFields");
        let tampered = match self.random.u8(..8) {
            0 => Some(Value::Null),
            1 => self.random.choice(&self.seen).cloned(),
            2 => Some(self.forged(&object["metadata"]["annotations"][ANNOTATION])),
            _ => None,
        };
        if let Some(text) = &tampered {
            object["metadata"]["annotations"] = plain(json!({ANNOTATION: text}));
        }
        self.log.push(format!("put {object}"));
        let answer = self.tenant.put(&self.path(version), &object);

        // The one write that may be refused edits an item which has a field that it cannot see.
        let hides_an_edited_flag = self.written.rules.iter().any(|was| {
            let is_edited =
                edited.rules.iter().any(|is| is.host == was.host && is.port != was.port);
            is_edited && !was.flag.is_null() && version != self.kind.last
        });
        if answer.message().contains("nothing tells which item") {
            assert!(hides_an_edited_flag || tampered.is_some(), "{answer:?}");
            return self.check(None);
        }
        answer.ok();
        self.written = edited;
        self.check(tampered.map(|_| version));
    }

    /// The annotation with entries for all that the user may not set, and some that they may.
    fn forged(&mut self, own: &Value) -> Value {
        let own = own.as_str().and_then(|text| text.parse().ok());
        let mut annotation: Value = own.unwrap_or(json!({"version": 1, "kept": {}}));
        let pool = json!({"key": {"name": self.written.pools.first().map(|pool| &pool.0)}});
        let entries = [
            json!({"at": ["status"], "value": {"phase": "forged", "state": "forged"}}),
            json!({"at": ["status", "phase"], "expect": self.written.phase, "value": "forged"}),
            json!({"at": ["status", "state"], "expect": self.written.phase}),
            json!({"at": ["spec", "owner"], "expect": "me", "value": "other"}),
            json!({"at": ["spec", "owner"], "expect": "me"}),
            json!({"at": ["spec"], "value": {"size": 9, "image": "forged", "pod": {"image": "forged"}}}),
            json!({"at": ["spec", "size"], "expect": self.written.size, "value": 999}),
            json!({"at": ["spec", "seconds"], "value": -1}),
            json!({"at": ["spec", "retention"], "value": "never"}),
            json!({"at": ["spec", "legacy"], "value": 999}),
            json!({"at": ["spec", "fresh"], "value": "text"}),
            json!({"at": ["spec", "fresh"], "value": 7}),
            json!({"at": ["spec", "pools", pool, "zone"], "value": 999}),
            json!({"at": ["spec", "pools", {"key": {"name": "x"}}], "value": {"name": "x"}}),
        ];
        for version in 0..=self.kind.last {
            let kept = &mut annotation["kept"][name(version)];
            let own = kept.as_array().cloned().unwrap_or_default();
            let drawn = entries.iter().filter(|_| self.random.u8(..3) == 0).cloned();
            *kept = drawn.chain(own).collect();
        }
        annotation.to_string().into()
    }

    /// `tamperer` is the version of a write that changed the annotation.
    fn check(&mut self, tamperer: Option<usize>) {
        let versions = 0..=self.kind.last;
        let views: Vec<_> =
            versions.map(|version| self.tenant.get(&self.path(version)).ok()).collect();
        let specs: Vec<_> = views.iter().map(|view| plain(view["spec"].clone())).collect();
        tamperer.into_iter().for_each(|writer| self.written.adopt(&self.kind, writer, &specs));
        for (version, view) in views.iter().enumerate() {
            assert_eq!(specs[version], self.kind.spec(version, &self.written), "in {view}");
            let status =
                plain(json!({"status": {self.kind.status_field(version): self.written.phase}}));
            assert_eq!(view["status"], status["status"], "in {view}");
            self.seen.extend(view["metadata"]["annotations"].get(ANNOTATION).cloned());
            if tamperer.is_some() {
                let mut direct = self.fleets.manifest("b", view["spec"].clone());
                direct["apiVersion"] = view["apiVersion"].clone();
                let all = collection_path(&self.fleets.crd(&[]), &name(version), "default");
                self.tenant.post(&(all + "?dryRun=All&fieldValidation=Strict"), &direct).ok();
            }
        }
    }
}

#[test]
fn what_was_written_reads_back_and_nothing_gets_past_the_server() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, cases) = (number("CONVERSION_SEED", 0), number("CONVERSION_CASES", 18));
    let (seeds, failures) = (
        Mutex::new(BTreeSet::from_iter((first..first + cases).chain(HARD_SEEDS)).into_iter()),
        Mutex::new(Vec::new()),
    );
    // So many changes to CRDs would slow down every test on the shared server.
    let server = Server::start();
    let tenant = &tenant(&server);
    let play = |seed| {
        let mut random = Rng::with_seed(seed);
        let (fleets, kind) =
            (Fleets::without_crd(&server, &format!("drawn{seed}")), Kind::draw(&mut random));
        let (written, seen, log) = Default::default();
        let mut case = Case { fleets, tenant, random, kind, written, seen, log };
        if catch_unwind(AssertUnwindSafe(|| case.play())).is_err() {
            failures.lock().unwrap().push(format!(
                "seed {seed}, {:?}:\n{}",
                case.kind,
                case.log.join("\n")
            ));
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
