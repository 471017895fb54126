//! The threads that convert.
//!
//! An object takes many times its size while it is converted. So large requests take turns on one
//! thread, and small ones have threads of their own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::{io, thread};

use crdsmith_core::limits::STACK_BYTES;
use tokio::sync::oneshot;

use super::body::SMALL_BYTES;
use super::lock;

const MOST_SMALL_THREADS: usize = 4;

type Job = Box<dyn FnOnce() + Send>;

/// The threads end when this is dropped.
pub struct Workers {
    small: mpsc::Sender<Job>,
    large: mpsc::Sender<Job>,
}

impl Workers {
    pub fn start() -> io::Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Ok(Self { small: pool(cores.clamp(2, MOST_SMALL_THREADS))?, large: pool(1)? })
    }

    /// Does the work for a request of this size. Gives nothing if it panics.
    pub async fn run<T: Send + 'static>(
        &self,
        request_bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, result) = oneshot::channel();
        let queue = if request_bytes <= SMALL_BYTES { &self.small } else { &self.large };
        let job = move || {
            // The client may have given up while the job waited.
            if !reply.is_closed() {
                let _ = reply.send(work());
            }
        };
        queue.send(Box::new(job)).ok()?;
        result.await.ok()
    }
}

fn pool(threads: usize) -> io::Result<mpsc::Sender<Job>> {
    let (queue, jobs) = mpsc::channel::<Job>();
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..threads {
        let jobs = jobs.clone();
        let next = move || lock(&jobs).recv().ok();
        thread::Builder::new().name("conversion".into()).stack_size(STACK_BYTES).spawn(
            move || {
                std::iter::from_fn(next).for_each(|job| drop(catch_unwind(AssertUnwindSafe(job))))
            },
        )?;
    }
    Ok(queue)
}
