//! Reads requests and holds answers within a budget of bytes.
//!
//! A request is charged for the bytes that have arrived, not for those that it announces. So a slow
//! client holds next to nothing. The start of each request comes out of a budget of its own, so
//! that large requests never hold up the small ones, which are nearly all.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

use super::REQUEST_TIMEOUT;

/// The size up to which a request counts as small.
pub const SMALL_BYTES: usize = 256 << 10;
const SMALL_BUDGET_BYTES: usize = 32 << 20;
const LARGE_BUDGET_BYTES: usize = 48 << 20;
/// How long a client may pause in the middle of a request.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Budget {
    pub max_request_bytes: usize,
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    /// Lets one request finish beyond the budget. Without it, requests that are half read could
    /// fill the budget and wait for each other.
    overdraft: Arc<Semaphore>,
}

/// What one request has taken from the budget. Dropping it gives that back.
#[derive(Default)]
pub struct Charge {
    small: Option<OwnedSemaphorePermit>,
    large: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

pub enum ReadError {
    TooLarge,
    Stalled,
    Broken(hyper::Error),
}

impl Budget {
    pub fn new(max_request_bytes: usize) -> Self {
        let [small, large, overdraft] =
            [SMALL_BUDGET_BYTES, LARGE_BUDGET_BYTES, 1].map(|size| Semaphore::new(size).into());
        Self { max_request_bytes, small, large, overdraft }
    }

    pub fn bytes_in_use(&self) -> usize {
        let free = self.small.available_permits() + self.large.available_permits();
        SMALL_BUDGET_BYTES + LARGE_BUDGET_BYTES - free
    }

    pub async fn read(&self, mut body: Incoming) -> Result<(Vec<u8>, Charge), ReadError> {
        if body.size_hint().lower() > self.max_request_bytes as u64 {
            return Err(ReadError::TooLarge);
        }
        let (mut bytes, mut charge) = (Vec::new(), Charge::default());
        while let Some(frame) =
            timeout(STALL_TIMEOUT, body.frame()).await.map_err(|_| ReadError::Stalled)?
        {
            let Ok(chunk) = frame.map_err(ReadError::Broken)?.into_data() else { continue };
            let size = bytes.len() + chunk.len();
            if size > self.max_request_bytes {
                return Err(ReadError::TooLarge);
            }
            self.charge(&mut charge, chunk.len(), size <= SMALL_BYTES).await;
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, charge))
    }

    async fn charge(&self, charge: &mut Charge, bytes: usize, is_small: bool) {
        if charge.overdraft.is_some() {
            return;
        }
        let (pool, held) = match is_small {
            true => (&self.small, &mut charge.small),
            false => (&self.large, &mut charge.large),
        };
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        tokio::select! {
            biased;
            Ok(permit) = pool.clone().acquire_many_owned(bytes) => match held {
                Some(held) => held.merge(permit),
                None => *held = Some(permit),
            },
            permit = self.overdraft.clone().acquire_owned() => charge.overdraft = permit.ok(),
        }
    }
}

impl Charge {
    /// An answer that keeps its request's charge until it is sent. A client that does not read it
    /// in time is hung up on.
    pub fn hold(self, answer: Vec<u8>, hang_up: Arc<Notify>) -> Bytes {
        let (unsent, sent) = oneshot::channel();
        tokio::spawn(async move {
            if timeout(REQUEST_TIMEOUT, sent).await.is_err() {
                hang_up.notify_one();
            }
        });
        Bytes::from_owner(Held { answer, _charge: self, _unsent: unsent })
    }
}

struct Held {
    answer: Vec<u8>,
    _charge: Charge,
    _unsent: oneshot::Sender<()>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}
