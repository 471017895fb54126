//! Kubeconfigs and environments in which crdsmith has to do what kubectl does.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::fleet::Fleets;
use crate::server::Server;
use crate::support::Run;

/// Runs kubectl and then crdsmith with these variables, and gives what `observe` saw of each.
fn both<T>(fleets: &Fleets<'_>, variables: &[(&str, &str)], observe: impl Fn(Run) -> T) -> [T; 2] {
    let mut kubectl = fleets.server.kubectl();
    kubectl.args(["get", "--raw", "/api"]).current_dir(fleets.scratch.root());
    [kubectl, fleets.command("migrate status -m move.yaml")].map(|mut command: Command| {
        for name in ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"] {
            command.env_remove(name);
        }
        observe(Run::of(command.envs(variables.iter().copied())))
    })
}

pub fn write_kubeconfig(fleets: &Fleets<'_>, edit: impl FnOnce(&mut Value)) {
    let mut kubeconfig =
        serde_json::from_slice(&std::fs::read(fleets.server.kubeconfig()).unwrap()).unwrap();
    edit(&mut kubeconfig);
    fleets.scratch.write("own", Value::to_string(&kubeconfig));
}

/// A proxy that joins every CONNECT to the test's server, and counts them.
fn proxy(server: &Server) -> (String, Arc<AtomicUsize>) {
    let (listener, calls) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let (address, counter) = (listener.local_addr().unwrap().to_string(), calls.clone());
    let target = server.url().trim_start_matches("https://").to_owned();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            counter.fetch_add(1, Ordering::Relaxed);
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    (address, calls)
}

#[test]
fn a_proxy_is_used_when_kubectl_uses_it() {
    let fleets = Fleets::new(Server::shared(), "proxy");
    let (address, calls) = proxy(fleets.server);
    let url = format!("http://{address}");
    write_kubeconfig(&fleets, |it| it["clusters"][0]["cluster"]["proxy-url"] = url.as_str().into());
    let is_proxied = |run: Run| {
        run.exits(0);
        calls.swap(0, Ordering::Relaxed) > 0
    };
    for (variables, expected) in [
        ([("HTTPS_PROXY", url.as_str()), ("NO_PROXY", "")], false),
        ([("HTTPS_PROXY", &url), ("NO_PROXY", "127.0.0.1,")], false),
        ([("HTTPS_PROXY", &address), ("NO_PROXY", "")], false),
        ([("KUBECONFIG", "own"), ("NO_PROXY", "127.0.0.1")], true),
    ] {
        assert_eq!(both(&fleets, &variables, is_proxied), [expected; 2], "{variables:?}");
    }
}

#[test]
fn an_absent_kubeconfig_is_skipped_and_never_means_the_pods_cluster() {
    let fleets = Fleets::new(Server::shared(), "absent");
    write_kubeconfig(&fleets, |_| ());
    let port = fleets.server.url().rsplit(':').next().unwrap();
    let pod = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port)];
    for list in ["own:absent", "absent::own"] {
        both(&fleets, &[("KUBECONFIG", list), pod[0], pod[1]], |run| run.exits(0));
    }
    let mut named = fleets.command("migrate status");
    Run::of(named.envs(pod).env("KUBECONFIG", "absent")).exits(2).says("no kubeconfig at absent");
}

#[test]
fn a_credential_plugin_runs_once_without_a_terminal_and_again_when_its_token_expires() {
    let fleets = Fleets::new(Server::shared(), "plugin");
    let use_plugin = |status: Value| {
        let api_version = "client.authentication.k8s.io/v1";
        let answer = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status});
        let script = format!("echo \"$KUBERNETES_EXEC_INFO\" >> calls; echo '{answer}'");
        let exec = json!({
            "apiVersion": api_version, "command": "sh", "args": ["-c", script],
            "interactiveMode": "IfAvailable",
        });
        write_kubeconfig(&fleets, |it| it["users"][0]["user"] = json!({"exec": exec}));
    };
    let calls = |run: Run| {
        run.exits(0);
        let calls = fleets.scratch.read("calls");
        fleets.scratch.write("calls", "");
        serde_json::Deserializer::from_str(&calls)
            .into_iter()
            .map(Result::unwrap)
            .collect::<Vec<Value>>()
    };
    use_plugin(json!({"token": fleets.server.plane.token("admin")}));
    let [kubectl, ours] = both(&fleets, &[("KUBECONFIG", "own")], calls);
    assert_eq!((ours.len(), &ours[0]["spec"]), (1, &json!({"interactive": false})));
    assert_eq!(ours, kubectl);

    use_plugin(
        json!({"token": fleets.server.plane.token("admin"), "expirationTimestamp": "2020-01-01T00:00:00Z"}),
    );
    assert!(both(&fleets, &[("KUBECONFIG", "own")], calls)[1].len() > 1);
}
