//! Ctrl-C and SIGTERM: temporary files are removed, and a commit is never cut short.

use std::path::PathBuf;
use std::sync::{Mutex, Once, PoisonError, RwLock, RwLockReadGuard};

/// Writers share it, and the handler waits to have it alone.
static GATE: RwLock<()> = RwLock::new(());
static TEMPORARY_FILES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// While this lives, an interrupt waits.
pub struct HeldOff {
    _gate: RwLockReadGuard<'static, ()>,
}

pub fn hold_off() -> HeldOff {
    static INSTALL: Once = Once::new();
    // Without a handler the targets are still safe; only temporary files would stay behind.
    INSTALL.call_once(|| drop(ctrlc::set_handler(clean_up_and_exit)));
    HeldOff { _gate: GATE.read().unwrap_or_else(PoisonError::into_inner) }
}

impl HeldOff {
    pub fn remove_on_interrupt(&self, file: PathBuf) {
        TEMPORARY_FILES.lock().unwrap_or_else(PoisonError::into_inner).push(file);
    }
}

fn clean_up_and_exit() {
    let _alone = GATE.write();
    for file in TEMPORARY_FILES.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        let _ = std::fs::remove_file(file);
    }
    std::process::exit(130);
}
