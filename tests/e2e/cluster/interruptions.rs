//! A large migration, under everything that can go wrong around it.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::fleet::Shape::{New, Old};
use super::fleet::{Fleets, MIGRATE, managers, spec};
use crate::server::{Server, wait_until};

const OBJECTS: usize = 2000;

fn name(number: usize) -> String {
    format!("f{number:04}")
}

fn is_client_side(number: usize) -> bool {
    number % 4 == 1
}

/// A run of the command, which is killed when it is dropped.
pub struct Running(Child, Lines<BufReader<ChildStderr>>);

impl Running {
    fn start(fleets: &Fleets<'_>) -> Self {
        Self::at_rate(fleets, 1000)
    }

    pub fn at_rate(fleets: &Fleets<'_>, rate: usize) -> Self {
        let mut command = fleets.command(&format!("{MIGRATE} --rate {rate}"));
        // Tests that a shell started in the background would pass on that they ignore Ctrl-C.
        let heed_ctrl_c = || {
            // SAFETY: `signal` may be called between fork and exec.
            unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
            Ok(())
        };
        // SAFETY: the closure makes no other call.
        unsafe { command.pre_exec(heed_ctrl_c) };
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        Self(child, lines)
    }

    #[track_caller]
    pub fn until_it_says(mut self, text: &str) -> Self {
        let mut said = String::new();
        for line in self.1.by_ref().map(Result::unwrap) {
            if line.contains(text) {
                return self;
            }
            said += &(line + "\n");
        }
        panic!("the run ended before it said {text:?}:\n{said}");
    }

    pub fn wait(mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Counts up in objects until told to stop, and returns the last count that each one accepted.
fn count_up(fleets: &Fleets<'_>, stop: &AtomicBool) -> Vec<u64> {
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(6), vec![0; OBJECTS]);
    while !stop.load(Ordering::Relaxed) {
        let number = random.usize(..OBJECTS);
        let patch = json!({"spec": {"counter": accepted[number] + 1}}).to_string();
        let path = format!("{}?fieldManager=counter", fleets.path(&name(number)));
        let body = Some(("application/merge-patch+json", patch.as_bytes()));
        // A write that the restart cut off may or may not have been made, so it is made again.
        wait_until("the write is accepted", || {
            fleets.server.try_send("PATCH", &path, body).is_ok_and(|answer| answer.is_success())
        });
        accepted[number] += 1;
        std::thread::sleep(Duration::from_millis(10));
    }
    accepted
}

/// Makes every continue token expire.
fn compact(fleets: &Fleets<'_>) {
    let marker = fleets
        .server
        .merge_patch(
            "/api/v1/namespaces/default",
            &json!({"metadata": {"labels": {"compacted": "yes"}}}),
        )
        .ok();
    fleets
        .server
        .ask_etcd("compaction", &json!({"revision": marker["metadata"]["resourceVersion"]}));
}

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn interrupt_repeatedly(fleets: &Fleets<'_>) {
    let until_migrated = |number| {
        wait_until("the run gets there", || {
            fleets.get(&name(number))["spec"]["pools"][0].get("tolerations").is_some()
        });
    };
    drop(Running::start(fleets).until_it_says("installed the CRD"));
    drop(Running::start(fleets).until_it_says("v1: backing up"));

    // The hardest place is between an object's rewrite and the repair of its ownership.
    let is_half_done = |object: &Value| managers(object).contains(&"crdsmith-migrate");
    let was_hit = (1..=5).any(|round| {
        let running = Running::start(fleets).until_it_says("rewriting");
        until_migrated(round * 200);
        drop(running);
        fleets.list().iter().any(is_half_done)
    });
    assert!(was_hit, "no kill fell between an object's two writes");

    let running = Running::start(fleets).until_it_says("rewriting");
    until_migrated(1200);
    running.signal("STOP");
    compact(fleets);
    std::thread::scope(|scope| {
        scope.spawn(|| fleets.server.restart());
        wait_until("the server is down", || {
            fleets.server.try_send("GET", "/version", None).is_err()
        });
        running.signal("CONT");
    });
    drop(running.until_it_says("the list has expired").until_it_says("left a tombstone"));
    fleets.run(MIGRATE).exits(0);
}

#[test]
fn two_thousand_objects_survive_kills_a_restart_and_a_concurrent_writer() {
    let server = Server::start();
    let fleets = Fleets::new(&server, "large");
    let client_side = |spec_of: &dyn Fn(usize) -> Value, every: usize| {
        let numbers = (0..OBJECTS).filter(|number| is_client_side(*number)).step_by(every);
        let manifests: Vec<_> =
            numbers.map(|number| fleets.manifest(&name(number), spec_of(number))).collect();
        fleets.kubectl_apply(&manifests).exits(0);
    };
    let server_side = || (0..OBJECTS).filter(|number| !is_client_side(*number));
    std::thread::scope(|scope| {
        scope.spawn(|| client_side(&|number| spec(Old, &name(number)), 1));
        server_side()
            .for_each(|number| drop(fleets.apply(&name(number), spec(Old, &name(number))).ok()));
    });

    let stop = AtomicBool::new(false);
    let counts = std::thread::scope(|scope| {
        let writer = scope.spawn(|| count_up(&fleets, &stop));
        {
            let _stop = StopOnDrop(&stop);
            interrupt_repeatedly(&fleets);
        }
        writer.join().unwrap()
    });

    assert!(counts.iter().sum::<u64>() > 100);
    let objects = fleets.list();
    assert_eq!(objects.len(), OBJECTS);
    for (number, object) in objects.iter().enumerate() {
        assert_eq!(object["spec"]["pools"], spec(New, &name(number))["pools"]);
        assert_eq!(object["spec"]["counter"].as_u64().unwrap_or(0), counts[number], "{object}");
        assert!(!object["metadata"].to_string().contains("crdsmith"), "{object}");
    }

    // A changed value conflicts with any other owner, and a dropped one stays if nobody owns it.
    let mut edited = spec(New, "changed");
    edited["pools"][1] = json!({"name": "a"});
    for number in server_side() {
        assert_eq!(
            fleets.apply(&name(number), edited.clone()).ok()["spec"]["pools"],
            edited["pools"]
        );
    }
    client_side(&|_| edited.clone(), 20);
    assert_eq!(fleets.get(&name(81))["spec"]["pools"], edited["pools"]);
}
