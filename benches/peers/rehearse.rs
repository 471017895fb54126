//! `rehearse` through the example operator's five releases, with its controller.

#[path = "../../tests/e2e/example/rehearsal.rs"]
mod rehearsal;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/e2e/example/releases.rs"]
mod releases;

use std::time::Instant;

use crate::measure::{Cost, median, once, print_versus};
use crate::server::Server;

pub fn run() {
    let (mut command, _repository) = rehearsal::command();
    let rehearsal = median(|| once(&mut command, &[0]));
    let start = median(|| {
        let (started, _server) = (Instant::now(), Server::start());
        Cost { seconds: started.elapsed().as_secs_f64(), megabytes: 0.0 }
    });
    let work = "`rehearse --run` through the example's five releases";
    print_versus(work, rehearsal, "only starting the server", start);
}
