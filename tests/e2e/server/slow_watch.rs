//! A relay to etcd that can hold back its watch on CRDs, as for an API server whose informer lags.

use std::collections::HashSet;
use std::io::{Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{sleep, spawn};
use std::time::Duration;

const CRD_KEYS: &[u8] = b"/registry/apiextensions.k8s.io/customresourcedefinitions/";

#[derive(Default)]
pub struct SlowWatch(Arc<AtomicBool>);

impl SlowWatch {
    pub fn hold(&self, is_held: bool) {
        self.0.store(is_held, Ordering::Relaxed);
    }

    /// Returns the relay's port.
    pub fn relay_to(&self, etcd_port: u16) -> u16 {
        let (listener, is_held) = (TcpListener::bind("127.0.0.1:0").unwrap(), self.0.clone());
        let port = listener.local_addr().unwrap().port();
        spawn(move || {
            for client in listener.incoming().flatten() {
                let is_held = is_held.clone();
                spawn(move || {
                    relay(client, TcpStream::connect(("127.0.0.1", etcd_port))?, is_held)
                });
            }
        });
        port
    }
}

/// One HTTP/2 frame, and its stream if it carries data.
fn frame(from: &mut TcpStream) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
    let mut frame = vec![0; 9];
    from.read_exact(&mut frame)?;
    frame.resize(9 + u32::from_be_bytes([0, frame[0], frame[1], frame[2]]) as usize, 0);
    from.read_exact(&mut frame[9..])?;
    let stream = (frame[3] == 0).then(|| frame[5..9].to_vec());
    Ok((frame, stream))
}

fn relay(mut client: TcpStream, mut etcd: TcpStream, is_held: Arc<AtomicBool>) -> Result<()> {
    [&client, &etcd].into_iter().try_for_each(|socket| socket.set_nodelay(true))?;
    let watches = Arc::new(Mutex::new(HashSet::new()));
    let (to_client, mut answers) = (Arc::new(Mutex::new(client.try_clone()?)), etcd.try_clone()?);
    let (hold, held) = mpsc::channel::<Vec<u8>>();
    let late = to_client.clone();
    spawn(move || {
        held.into_iter().try_for_each(|frame| {
            while is_held.load(Ordering::Relaxed) {
                sleep(Duration::from_millis(20));
            }
            late.lock().unwrap().write_all(&frame)
        })
    });
    let known = watches.clone();
    spawn(move || -> Result<()> {
        loop {
            match frame(&mut answers)? {
                (frame, Some(stream)) if known.lock().unwrap().contains(&stream) => {
                    drop(hold.send(frame))
                }
                (frame, _) => to_client.lock().unwrap().write_all(&frame)?,
            }
        }
    });
    let mut preface = [0; 24];
    client.read_exact(&mut preface)?;
    etcd.write_all(&preface)?;
    loop {
        let (frame, stream) = frame(&mut client)?;
        // In a WatchRequest the key comes after gRPC's 5 bytes and two field headers.
        if frame.get(9 + 5 + 4..).is_some_and(|key| key.starts_with(CRD_KEYS)) {
            watches.lock().unwrap().extend(stream);
        }
        etcd.write_all(&frame)?;
    }
}
