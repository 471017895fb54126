//! Gives out turns at a steady rate, to any number of threads.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub struct Pace {
    gap: Duration,
    next_turn: Mutex<Option<Instant>>,
}

impl Pace {
    pub fn new(per_second: NonZeroU32) -> Self {
        Self { gap: Duration::from_secs(1) / per_second.get(), next_turn: Mutex::default() }
    }

    /// Takes the next turn, and says how long it is until then.
    pub fn wait_at(&self, now: Instant) -> Duration {
        let mut next = self.next_turn.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = next.map_or(now, |next| next.max(now));
        *next = Some(turn + self.gap);
        turn - now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_are_evenly_spaced_and_a_pause_saves_none_up() {
        let (pace, start) = (Pace::new(NonZeroU32::new(4).unwrap()), Instant::now());
        let waits = [0, 0, 0, 600, 9000, 9000]
            .map(|asked| pace.wait_at(start + Duration::from_millis(asked)).as_millis());
        assert_eq!(waits, [0, 250, 500, 150, 0, 250]);
    }
}
