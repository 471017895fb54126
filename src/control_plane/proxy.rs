//! The API server's only way out: an HTTP proxy that leads to ports on loopback.
//!
//! Without it, the server would dial a Service's cluster IP, which may be a real host here.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

#[derive(Default)]
struct Routes {
    ports: HashMap<String, Vec<u16>>,
    /// The connections so far, by host. The API server keeps them open.
    tunnels: Vec<(String, TcpStream)>,
}

pub struct Proxy {
    port: u16,
    routes: Arc<Mutex<Routes>>,
}

impl Proxy {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), routes: Arc::default() };
        let routes = Arc::downgrade(&proxy.routes);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(routes) = routes.upgrade() else { break };
                thread::spawn(move || tunnel(client, &routes));
            }
        });
        Ok(proxy)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn route(&self, host: &str, ports: &[u16]) {
        let mut routes = lock(&self.routes);
        routes.ports.insert(host.to_owned(), ports.to_vec());
        for (_, tunnel) in routes.tunnels.extract_if(.., |(to, _)| to == host) {
            let _ = tunnel.shutdown(Shutdown::Both);
        }
    }
}

fn lock(routes: &Mutex<Routes>) -> MutexGuard<'_, Routes> {
    routes.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers `CONNECT host:port`.
fn tunnel(mut client: TcpStream, routes: &Mutex<Routes>) -> io::Result<()> {
    let mut from_client = BufReader::new(client.try_clone()?);
    let lines = (&mut from_client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.strip_prefix("CONNECT ")?.split_once(':'));
    let host = target.map_or("", |(host, _)| host);
    let ports = lock(routes).ports.get(host).cloned().unwrap_or_default();
    let connect = |port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok();
    let Some(mut server) = ports.into_iter().find_map(connect) else {
        return client.write_all(b"HTTP/1.1 502 nothing serves this host\r\n\r\n");
    };
    lock(routes).tunnels.push((host.to_owned(), client.try_clone()?));
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut to_server = server.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut from_client, &mut to_server);
        to_server.shutdown(Shutdown::Both)
    });
    let _ = io::copy(&mut server, &mut client);
    client.shutdown(Shutdown::Both)
}
