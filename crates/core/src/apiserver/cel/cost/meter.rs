//! What evaluation has spent: in the server's cost, and in our own time and memory.
//!
//! The server's cost alone bounds neither: comparing two large objects costs next to nothing.

use std::cell::Cell;

use crate::apiserver::cel::library::since;
use crate::apiserver::cel::value::Fault;
use crate::kube_version::KubeVersion;

/// What one evaluation may cost.
pub const RUN_LIMIT: u64 = 1_000_000;
/// What all evaluations on one object may cost.
pub const OBJECT_LIMIT: u64 = 10_000_000;

/// Steps for one object. A step is some nanoseconds, or four bytes that are allocated.
const WORK_LIMIT: usize = 50_000_000;

/// How a cost stands to a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Within,
    /// The server's count can differ a little, and from run to run where it loops over a map.
    TooCloseToCall,
    Over,
}

impl Reading {
    pub fn of(cost: u64, limit: u64) -> Self {
        let margin = limit / 50;
        match cost {
            _ if cost > limit + margin => Self::Over,
            _ if cost > limit - margin => Self::TooCloseToCall,
            _ => Self::Within,
        }
    }
}

/// Counts through a shared reference, since an iterator over a list and its user both need it.
#[derive(Default)]
pub struct Meter {
    /// Of the current evaluation.
    cost: Cell<u64>,
    /// Of all evaluations so far.
    work: Cell<usize>,
    /// Whether the current evaluation has cut off a fraction or a remainder.
    has_rounded: Cell<bool>,
    /// Whether the server has [`since::CORRECTIONS`]. It is here because every function gets this.
    pub is_corrected: bool,
}

impl Meter {
    pub fn of(version: KubeVersion) -> Self {
        Self { is_corrected: version.at_least(since::CORRECTIONS), ..Self::default() }
    }

    pub fn cost(&self) -> u64 {
        self.cost.get()
    }

    pub fn start_evaluation(&self) {
        self.cost.set(0);
        self.has_rounded.set(false);
    }

    pub fn has_rounded(&self) -> bool {
        self.has_rounded.get()
    }

    /// Passes on the result of an operation that can round, and notes whether it is exact.
    pub fn whole<T>(&self, result: T, is_exact: bool) -> T {
        self.has_rounded.set(self.has_rounded() || !is_exact);
        result
    }

    pub fn charge(&self, cost: u64) {
        self.cost.set(self.cost().saturating_add(cost));
    }

    pub fn is_overworked(&self) -> bool {
        self.work.get() > WORK_LIMIT
    }

    /// Counts steps, and leaves it to the next [`Self::work`] to stop.
    pub fn count(&self, steps: usize) {
        self.work.set(self.work.get().saturating_add(steps));
    }

    pub fn work(&self, steps: usize) -> Result<(), Fault> {
        self.count(steps);
        let stop = self.is_overworked() || Reading::of(self.cost(), RUN_LIMIT) == Reading::Over;
        if stop { Err(Fault::Stopped) } else { Ok(()) }
    }

    /// For comparing or searching text.
    pub fn read_bytes(&self, bytes: usize) -> Result<(), Fault> {
        self.work(bytes / 64)
    }

    /// For taking text apart, which is far slower.
    pub fn parse_bytes(&self, bytes: usize) -> Result<(), Fault> {
        self.work(bytes / 2)
    }

    /// To be called before allocating.
    pub fn hold_bytes(&self, bytes: usize) -> Result<(), Fault> {
        self.work(bytes / 4)
    }

    /// To be called before allocating.
    pub fn hold_items(&self, items: usize) -> Result<(), Fault> {
        self.work(items.saturating_mul(10))
    }
}
