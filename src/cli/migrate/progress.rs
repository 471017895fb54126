//! How far `migrate files` has come.

use indicatif::{ProgressBar, ProgressStyle};

use crate::report;

/// A bar on a terminal, and elsewhere a line now and then.
pub struct Progress(ProgressBar);

impl Progress {
    /// Fewer files are done before anyone could read how far they have come.
    const MANY_FILES: u64 = 2000;

    pub fn new(files: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:40} {pos} of {len} files");
        Self(
            ProgressBar::new(files as u64)
                .with_style(style.unwrap_or(ProgressStyle::default_bar())),
        )
    }

    /// Hides the bar while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub fn advance(&self, files: usize) {
        let (before, total) = (self.0.position(), self.0.length().unwrap_or_default());
        let done = before + files as u64;
        self.0.set_position(done);
        let is_long = total >= Self::MANY_FILES || self.0.elapsed().as_secs() >= 5;
        if self.0.is_hidden() && is_long && done * 10 / total > before * 10 / total {
            report::note(format_args!("{done} of {total} files"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
