//! `crdsmith webhook` under load: reviews a second, their 99th percentile, and peak memory.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::server::Client;
use crate::support::{Scratch, repository};

const CLIENTS: usize = 8;
const REVIEWS_EACH: usize = 1000;
const MOST_MEGABYTES: f64 = 400.0;

pub fn run() {
    let small = review(1, 4);
    let webhook = Webhook::start();
    let (start, mut times) = (Instant::now(), webhook.load(&small, CLIENTS, REVIEWS_EACH));
    let rate = times.len() as f64 / start.elapsed().as_secs_f64();
    times.sort_by(f64::total_cmp);
    let (slow, megabytes) = (times[times.len() * 99 / 100] * 1e3, webhook.peak_megabytes());
    println!(
        "| `webhook`, {CLIENTS} clients, one object of {} bytes a review | {rate:.0} reviews a second, \
         {slow:.1} ms at the 99th percentile, {megabytes:.0} MB | | | |",
        small.len()
    );
    for (objects, pools) in [(3_500, 12), (3, 17_500)] {
        let (large, webhook, start) = (review(objects, pools), Webhook::start(), Instant::now());
        assert!(large.len() >= 3_000_000, "a review has only {} bytes", large.len());
        webhook.load(&large, 32, 1);
        let (seconds, megabytes) = (start.elapsed().as_secs_f64(), webhook.peak_megabytes());
        let size = large.len() as f64 / 1e6;
        println!(
            "| `webhook`, 32 reviews of {size:.1} MB at once, each of {objects} objects | \
             {seconds:.1} s, {megabytes:.0} MB | | | |"
        );
        assert!(megabytes < MOST_MEGABYTES, "the webhook took {megabytes:.0} MB");
    }
}

/// Each object has a value that moves, one that is reshaped, and one that the annotation keeps.
fn review(objects: usize, pools: usize) -> String {
    let object = |number: usize| {
        let pool = |index| json!({"name": format!("pool-{index:05}-of-the-cluster-in-the-north"), "size": 3});
        let mut pools: Vec<_> = (0..pools).map(pool).collect();
        pools[0]["legacy"] = 1.into();
        json!({
            "apiVersion": "example.com/v1beta1", "kind": "Widget",
            "metadata": {"name": format!("widget-{number}"), "namespace": "default"},
            "spec": {"tolerations": ["gpu"], "host": "example.com", "pools": pools},
        })
    };
    let objects = Value::from_iter((0..objects).map(object));
    let request = json!({"uid": "1", "desiredAPIVersion": "example.com/v1", "objects": objects});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request})
        .to_string()
}

struct Webhook {
    process: Child,
    client: Client,
    _files: Scratch,
}

impl Webhook {
    fn start() -> Self {
        let (files, identity) =
            (Scratch::new(), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
        files.write("tls.crt", identity.cert.pem());
        files.write("tls.key", identity.signing_key.serialize_pem());
        for file in ["to-v1.yaml", "crd.yaml"] {
            files.copy(&repository("tests/fixtures/conversion").join(file), file);
        }
        let arguments = "webhook -m to-v1.yaml --crds crd.yaml --tls-cert tls.crt --tls-key tls.key --listen 127.0.0.1:0";
        let mut process =
            files.command().args(arguments.split(' ')).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines();
        let url =
            log.find_map(|line| Some(line.unwrap().strip_prefix("listening on ")?.to_owned()));
        let client = Client::new(url.expect("the webhook did not start"), &identity.cert.pem(), "");
        Self { process, client, _files: files }
    }

    /// How many seconds each review took.
    fn load(&self, review: &str, clients: usize, each: usize) -> Vec<f64> {
        let once = |_| {
            let start = Instant::now();
            let answer =
                self.client.send("POST", "/", Some(("application/json", review.as_bytes())));
            let seconds = start.elapsed().as_secs_f64();
            assert_eq!(answer.ok()["response"]["result"]["status"], "Success");
            seconds
        };
        std::thread::scope(|scope| {
            let client = |_| scope.spawn(|| Vec::from_iter((0..each).map(once)));
            let clients: Vec<_> = (0..clients).map(client).collect();
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        })
    }

    fn peak_megabytes(&self) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak.unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
