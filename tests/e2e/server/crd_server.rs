//! Serves CRDs by the rules of a release of which no kube-apiserver is packaged.
//!
//! `E2E_CRD_SERVER` names an apiextensions-apiserver, which is the part of kube-apiserver that does
//! so. It shares the control plane's etcd, and asks its API server who a client is.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use crdsmith::control_plane::{ADMIN, Api, ControlPlane, Daemon};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::wait_until;

pub fn program() -> Option<PathBuf> {
    std::env::var_os("E2E_CRD_SERVER").map(PathBuf::from)
}

/// Starts it if it is asked for, and turns the plane's own requests to it. Gives its URL.
pub fn start(plane: &mut ControlPlane) -> Option<(String, Daemon)> {
    let mut command = Command::new(program()?);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let flags = format!(
        "--etcd-servers=http://127.0.0.1:{} --secure-port={port} --bind-address=127.0.0.1 \
         --tls-cert-file=tls.crt --tls-private-key-file=tls.key --kubeconfig=admin.kubeconfig \
         --authentication-kubeconfig=admin.kubeconfig --authorization-kubeconfig=admin.kubeconfig \
         --authentication-skip-lookup --enable-priority-and-fairness=false \
         --disable-admission-plugins=MutatingAdmissionPolicy",
        plane.etcd_port()
    );
    command.args(flags.split_whitespace()).current_dir(plane.directory());
    let daemon = Daemon::start(&command, plane.directory().join("crd-server.log")).unwrap();
    let url = format!("https://127.0.0.1:{port}");
    let certificate = CertificateDer::from_pem_file(plane.directory().join("tls.crt")).unwrap();
    plane.api = Api::new(&url, certificate.to_vec(), plane.token(ADMIN)).unwrap();
    wait_until("the CRD server is ready", || {
        assert!(daemon.exit_code().is_none(), "{}", daemon.log_tail());
        plane.api.get("/readyz").is_ok_and(|answer| answer.is_success())
    });
    Some((url, daemon))
}
