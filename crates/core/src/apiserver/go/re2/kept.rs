//! Compiled patterns that are kept for the next value, within a bound on their memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::{Error, Regex, compile};

/// What all the kept patterns of the process may take at one time.
const MAX_KEPT_BYTES: usize = 256 << 20;

/// From this size on, CRDs share one copy of a pattern. A provider repeats a few in hundreds.
const SHARED_BYTES: usize = 1 << 20;

static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);
static SHARED: Mutex<BTreeMap<String, Weak<Held>>> = Mutex::new(BTreeMap::new());

/// The place for one pattern, which is compiled when it is first used.
#[derive(Debug, Default)]
pub struct Kept(OnceLock<Result<Arc<Held>, Error>>);

impl Kept {
    /// Once the bound is reached, the regex is owned: it was compiled for this one use.
    pub fn get(&self, pattern: &str) -> Result<Cow<'_, Regex>, Error> {
        let held = match self.0.get() {
            Some(held) => held,
            None => {
                let held = match shared(pattern) {
                    Some(held) => Ok(held),
                    None => match compile(pattern).map(|regex| Held::new(pattern, regex)) {
                        Ok(Err(regex)) => return Ok(Cow::Owned(regex)),
                        Ok(Ok(held)) => Ok(held),
                        Err(error) => Err(error),
                    },
                };
                self.0.get_or_init(|| held)
            }
        };
        held.as_ref().map(|held| Cow::Borrowed(&held.0)).map_err(Clone::clone)
    }
}

fn shared(pattern: &str) -> Option<Arc<Held>> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner).get(pattern)?.upgrade()
}

/// A regex that counts toward [`MAX_KEPT_BYTES`] while it lives.
#[derive(Debug)]
struct Held(Regex);

impl Held {
    /// Gives the regex back if there is no room for it.
    fn new(pattern: &str, regex: Regex) -> Result<Arc<Self>, Regex> {
        let bytes = regex.bytes();
        let with_this = |kept: usize| Some(kept + bytes).filter(|sum| *sum <= MAX_KEPT_BYTES);
        if KEPT_BYTES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, with_this).is_err() {
            return Err(regex);
        }
        let held = Arc::new(Self(regex));
        if bytes >= SHARED_BYTES {
            let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
            shared.insert(pattern.to_owned(), Arc::downgrade(&held));
        }
        Ok(held)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        KEPT_BYTES.fetch_sub(self.0.bytes(), Ordering::Relaxed);
    }
}
