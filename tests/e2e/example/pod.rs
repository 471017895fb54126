//! A process that stands in for one pod of the chart's Deployment.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use crdsmith::control_plane::Daemon;

use super::releases::Release;
use crate::server::Server;

/// Dropping it kills it, with no time to finish anything.
pub struct Pod {
    pub port: u16,
    daemon: Daemon,
    log: PathBuf,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Pod {
    pub fn start(server: &Server, kubeconfig: &Path, release: Release, port: u16) -> Self {
        let mut command = Command::new(release.directory().join("operator"));
        command.env("KUBECONFIG", kubeconfig);
        command.env("WEBHOOK_ADDRESS", format!("127.0.0.1:{port}"));
        // A backtrace would push the error out of the log's tail.
        command.env("RUST_LIB_BACKTRACE", "0");
        for name in ["KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy"] {
            command.env_remove(name);
        }
        let log = server.plane.directory().join(format!("{release:?}-{port}.log"));
        Self { port, daemon: Daemon::start(&command, log.clone()).unwrap(), log }
    }

    pub fn is_ready(&self) -> bool {
        std::fs::read_to_string(&self.log).unwrap().contains("reconciling")
    }

    pub fn assert_running(&self) {
        assert_eq!(self.daemon.exit_code(), None, "the operator has ended");
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- {}\n{}", self.log.display(), self.daemon.log_tail());
        }
    }
}
