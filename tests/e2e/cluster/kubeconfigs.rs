//! Credentials and files that kubectl takes, and those that would leave crdsmith anonymous.

use std::net::TcpListener;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use serde_json::{Value, json};

use super::connecting::write_kubeconfig;
use super::fleet::Fleets;
use crate::server::{CRDS, Server};
use crate::support::{Run, repository};

/// Both are asked for something that only a known user may see.
fn kubectl(fleets: &Fleets<'_>, files: &str) -> Run {
    let mut kubectl = fleets.server.kubectl();
    kubectl.args(["get", "--raw", &format!("{CRDS}?limit=1")]).env("KUBECONFIG", files);
    Run::of(kubectl.current_dir(fleets.scratch.root()))
}

fn crdsmith(fleets: &Fleets<'_>, files: &str) -> Run {
    Run::of(fleets.command("migrate status -m move.yaml").env("KUBECONFIG", files))
}

fn set_user(fleets: &Fleets<'_>, user: &Value) {
    write_kubeconfig(fleets, |it| it["users"][0]["user"] = user.clone());
}

fn plugin(script: &str) -> Value {
    json!({
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", script],
    })
}

fn answer(status: Value) -> String {
    let api_version = "client.authentication.k8s.io/v1";
    format!(
        "echo '{}'",
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status})
    )
}

/// A file of the server's, in base64 with line breaks.
fn wrapped(server: &Server, file: &str) -> String {
    let text = BASE64_STANDARD.encode(std::fs::read(server.plane.directory().join(file)).unwrap());
    format!("{}\n{}\n", &text[..64], &text[64..])
}

#[test]
fn users_that_kubectl_takes() {
    let fleets = Fleets::new(Server::shared(), "users");
    let token = fleets.server.plane.token("admin");
    fleets.scratch.write("token", format!("{token}\n"));
    let [certificate, key] = ["tls.crt", "tls.key"].map(|file| wrapped(fleets.server, file));
    let no_certificate = json!({"token": token, "clientCertificateData": "", "clientKeyData": ""});
    for user in [
        json!({"tokenFile": "token"}),
        json!({"token": "outdated", "tokenFile": "token"}),
        json!({"token": token, "tokenFile": "", "client-certificate": "", "as": ""}),
        json!({"token": token, "client-certificate-data": "", "client-key-data": ""}),
        json!({"token": token, "client-certificate-data": certificate, "client-key-data": key}),
        json!({"token": token, "client-key-data": key}),
        json!({"token": token, "exec": plugin("exit 1")}),
        json!({"token": "", "username": "", "exec": plugin(&answer(json!({"token": token})))}),
        json!({"exec": plugin(&answer(no_certificate))}),
    ] {
        set_user(&fleets, &user);
        for run in [kubectl(&fleets, "own"), crdsmith(&fleets, "own")] {
            assert_eq!(run.code, Some(0), "{user}\n{run}");
        }
    }
}

#[test]
fn files_that_kubectl_takes() {
    let fleets = Fleets::new(Server::shared(), "files");
    let authority = wrapped(fleets.server, "tls.crt");
    write_kubeconfig(&fleets, |it| {
        let cluster = &mut it["clusters"][0]["cluster"];
        cluster["certificate-authority-data"] = authority.into();
        for key in ["certificate-authority", "tls-server-name", "proxy-url"] {
            cluster[key] = "".into();
        }
    });
    let first = "apiVersion: v1\nkind: Config\nclusters: null\ncurrent-context: \"\"\n\
                 contexts: [{name: unfinished, context: {namespace: a}}]\n";
    fleets.scratch.write("first", first).write("empty", "");
    kubectl(&fleets, "empty:first:own").exits(0);
    crdsmith(&fleets, "empty:first:own").exits(0);
}

#[test]
fn a_refused_token_is_replaced_by_the_plugins_next() {
    let fleets = Fleets::new(Server::shared(), "renewed");
    let [revoked, valid] = ["revoked", &fleets.server.plane.token("admin")]
        .map(|token| answer(json!({"token": token})));
    let script = format!("if test -e ran; then {valid}; else touch ran; {revoked}; fi");
    set_user(&fleets, &json!({"exec": plugin(&script)}));
    crdsmith(&fleets, "own").exits(0);
    set_user(&fleets, &json!({"exec": plugin(&revoked)}));
    crdsmith(&fleets, "own").exits(2).says("does not accept your credentials");
}

#[test]
fn no_run_goes_on_as_anonymous() {
    let fleets = Fleets::new(Server::shared(), "anonymous");
    fleets.scratch.write("blank", "\n");
    let [certificate, key] = ["tls.crt", "tls.key"].map(|file| wrapped(fleets.server, file));
    // This server uses no client certificates. The plugin is not run beside one.
    let unused = json!({
        "client-certificate-data": certificate, "client-key-data": key, "exec": plugin("exit 1"),
    });
    for (user, words) in [
        (json!({"token": ""}), "has no credentials"),
        (json!({"token": " "}), "the token is blank"),
        (json!({"token": "secret\nsecret"}), "line break"),
        (json!({"token": ["secret"]}), "invalid `token`"),
        (json!({"tokenFile": "blank"}), "is empty"),
        (json!({"tokenFile": "absent"}), "cannot read the token file"),
        (json!({"exec": plugin(&answer(json!({"token": ""})))}), "must give a token"),
        (json!({"username": "a", "password": "secret"}), "takes you for anonymous"),
        (unused, "takes you for anonymous"),
    ] {
        set_user(&fleets, &user);
        let run = crdsmith(&fleets, "own").exits(2).says(words);
        assert!(!run.stderr.contains("secret"), "{run}");
    }
    write_kubeconfig(&fleets, |it| it["contexts"][0]["context"]["user"] = "amdin".into());
    crdsmith(&fleets, "own").exits(2).says("no user `amdin`");
}

#[test]
fn a_server_without_a_scheme_is_plain_http() {
    let fleets = Fleets::new(Server::shared(), "scheme");
    let address = fleets.server.url().trim_start_matches("https://");
    write_kubeconfig(&fleets, |it| it["clusters"][0]["cluster"]["server"] = address.into());
    kubectl(&fleets, "own").exits(1);
    crdsmith(&fleets, "own").exits(2).says("HTTP");
}

#[test]
fn the_limits_of_the_tls_library_are_named() {
    let fleets = Fleets::new(Server::shared(), "limits");
    fleets.scratch.copy(&repository("tests/fixtures/cluster/certificates"), ".");
    let token = fleets.server.plane.token("admin");
    for (name, words) in [("version-1.pem", "X.509 version 1"), ("p-521.pem", "P-256")] {
        set_user(&fleets, &json!({"token": token, "client-certificate": name, "client-key": name}));
        kubectl(&fleets, "own").exits(0);
        crdsmith(&fleets, "own").exits(2).says("TLS library").says(words);
    }

    // As `openssl req -x509` makes it.
    let (key, mut parameters) =
        (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]).unwrap());
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let certificate = parameters.self_signed(&key).unwrap();
    #[allow(deprecated, reason = "ring is the provider that the tool is built with")]
    let tls = (rustls::ServerConfig::builder().with_no_client_auth())
        .with_single_cert(vec![certificate.der().clone()], key.into());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut connection = rustls::ServerConnection::new(tls.unwrap().into()).unwrap();
        connection.complete_io(&mut listener.accept().unwrap().0)
    });
    fleets.scratch.write("ca.pem", certificate.pem());
    write_kubeconfig(&fleets, |it| {
        it["clusters"][0]["cluster"] = json!({"server": url, "certificate-authority": "ca.pem"});
    });
    crdsmith(&fleets, "own").exits(2).says("TLS library").says("CA:FALSE");
}
