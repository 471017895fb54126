//! What `GET /metrics` gives, in Prometheus' text format.

use std::sync::Mutex;
use std::time::Duration;

use crdsmith_core::conversion::FaultKind;

use super::lock;

/// The upper bounds of the latency histogram, in seconds.
const BUCKETS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];

const OUTCOMES: [(Outcome, &str); 4] = [
    (Outcome::Converted, "converted"),
    (Outcome::Failed, "failed"),
    (Outcome::BadRequest, "bad_request"),
    (Outcome::TimedOut, "timed_out"),
];

const FAULTS: [(FaultKind, &str); 4] = [
    (FaultKind::Unconvertible, "unconvertible"),
    (FaultKind::Invalid, "invalid"),
    (FaultKind::NotRestored, "not_restored"),
    (FaultKind::Ignored, "ignored"),
];

/// How a request for a review ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    Converted,
    Failed,
    BadRequest,
    TimedOut,
}

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    requests: [u64; OUTCOMES.len()],
    faults: [u64; FAULTS.len()],
    /// How many requests took at most each of `BUCKETS`.
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn count_request(&self, outcome: Outcome, took: Duration) {
        let (mut counts, seconds) = (lock(&self.0), took.as_secs_f64());
        counts.requests[outcome as usize] += 1;
        counts.seconds += seconds;
        for (count, bound) in counts.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
    }

    pub fn count_fault(&self, kind: FaultKind) {
        lock(&self.0).faults[kind as usize] += 1;
    }

    pub fn text(&self, bytes_in_flight: usize) -> String {
        let Counts { requests, faults, within, seconds } = lock(&self.0).clone();
        let total: u64 = requests.iter().sum();
        let requests = OUTCOMES.map(|(outcome, label)| {
            format!("{{result=\"{label}\"}} {}", requests[outcome as usize])
        });
        let faults =
            FAULTS.map(|(kind, label)| format!("{{kind=\"{label}\"}} {}", faults[kind as usize]));
        let buckets = BUCKETS.iter().zip(within);
        let latency = buckets.map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}"));
        let latency = latency.chain([
            format!("_bucket{{le=\"+Inf\"}} {total}"),
            format!("_sum {seconds}"),
            format!("_count {total}"),
        ]);
        [
            family("requests_total", "counter", "Requests for a review.", requests),
            family("faults_total", "counter", "Values that did not come through.", faults),
            family("request_duration_seconds", "histogram", "The time to answer.", latency),
            family(
                "bytes_in_flight",
                "gauge",
                "The size of the requests under way.",
                [format!(" {bytes_in_flight}")],
            ),
        ]
        .concat()
    }
}

/// One metric. Each sample is its line from the end of the metric's name on.
fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let name = format!("crdsmith_conversion_{name}");
    let lines: String = samples.into_iter().map(|sample| format!("{name}{sample}\n")).collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
}
