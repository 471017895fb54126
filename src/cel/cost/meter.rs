//! What evaluation has spent: in the server's cost, and in our own time and memory.
//!
//! The server's cost alone bounds neither: comparing two large objects costs next to nothing.

use crate::cel::value::Fault;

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

#[derive(Default)]
pub struct Meter {
    /// Of the current evaluation.
    pub cost: u64,
    work: usize,
}

impl Meter {
    pub fn charge(&mut self, cost: u64) {
        self.cost = self.cost.saturating_add(cost);
    }

    pub fn is_overworked(&self) -> bool {
        self.work > WORK_LIMIT
    }

    pub fn work(&mut self, steps: usize) -> Result<(), Fault> {
        self.work = self.work.saturating_add(steps);
        let stop = self.is_overworked() || Reading::of(self.cost, RUN_LIMIT) == Reading::Over;
        if stop { Err(Fault::Stopped) } else { Ok(()) }
    }

    pub fn read_bytes(&mut self, bytes: usize) -> Result<(), Fault> {
        self.work(bytes / 64)
    }

    /// To be called before allocating.
    pub fn hold_bytes(&mut self, bytes: usize) -> Result<(), Fault> {
        self.work(bytes / 4)
    }

    /// To be called before allocating.
    pub fn hold_items(&mut self, items: usize) -> Result<(), Fault> {
        self.work(items.saturating_mul(10))
    }
}
