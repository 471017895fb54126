//! Wall time and peak memory of processes, and the table that shows them.

use std::fmt;
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A measurement stops repeating once it has taken this long.
const BUDGET: Duration = Duration::from_secs(20);
const RUNS: usize = 9;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// Of the largest single process.
    pub megabytes: f64,
}

impl Cost {
    /// The cost of running one after the other.
    pub fn then(self, next: Self) -> Self {
        Self { seconds: self.seconds + next.seconds, megabytes: self.megabytes.max(next.megabytes) }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.seconds {
            seconds if seconds < 1.0 => write!(f, "{:.0} ms", seconds * 1e3)?,
            seconds => write!(f, "{seconds:.1} s")?,
        }
        write!(f, ", {:.0} MB", self.megabytes)
    }
}

/// Runs `command` once. Any exit code but the `expected` ones means that it did other work.
pub fn once(command: &mut Command, expected: &[i32]) -> Cost {
    let mut output = tempfile::tempfile().unwrap();
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone().unwrap())
        .stderr(output.try_clone().unwrap());
    // A child starts with this process's peak as its own. Writing 5 here resets that.
    let _ = std::fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it, and reports its memory too")]
    let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut status = 0;
    // SAFETY: all zeroes is a valid rusage, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    let seconds = start.elapsed().as_secs_f64();
    if !libc::WIFEXITED(status) || !expected.contains(&libc::WEXITSTATUS(status)) {
        let mut said = String::new();
        output.rewind().and_then(|()| output.take(4000).read_to_string(&mut said)).unwrap();
        panic!("{command:?} ended with status {status}:\n{said}");
    }
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Cost { seconds, megabytes: usage.ru_maxrss as f64 * unit / 1e6 }
}

/// The median time and the highest peak of several runs.
pub fn median(mut run: impl FnMut() -> Cost) -> Cost {
    let (start, mut costs) = (Instant::now(), Vec::new());
    while costs.len() < RUNS && start.elapsed() < BUDGET {
        costs.push(run());
    }
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let megabytes = costs.iter().map(|cost| cost.megabytes).fold(0.0, f64::max);
    Cost { seconds: costs[costs.len() / 2].seconds, megabytes }
}

pub fn print_heading() {
    let cores = std::thread::available_parallelism().unwrap();
    println!("{} {}, {cores} cores\n", std::env::consts::OS, std::env::consts::ARCH);
    println!("| Work | crdsmith | Against | That takes | Ratio |\n|---|---|---|---|---|");
}

pub fn print_versus(work: &str, ours: Cost, peer: &str, theirs: Cost) {
    let ratio = match theirs.seconds / ours.seconds {
        ratio if ratio >= 1.0 => format!("{ratio:.1} times faster"),
        ratio => format!("{:.1} times the time", 1.0 / ratio),
    };
    println!("| {work} | {ours} | {peer} | {theirs} | {ratio} |");
}

pub fn print_growth(work: &str, large: Cost, small: Cost) {
    print_versus(&format!("{work}, ten times the size"), large, "itself", small);
}
