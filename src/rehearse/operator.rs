//! `--run`: the operator as a process, with the rights and settings of its chart.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crdsmith_core::finding::Finding;
use crdsmith_core::model::Crd;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::release::Release;
use super::rights;
use super::rules::OPERATOR_FAILED;
use crate::chart::Manifest;
use crate::control_plane::{Daemon, PATIENCE, wait_until};

/// An operator that has made no new kind of request for this long has done its work.
const QUIET: Duration = Duration::from_secs(3);
/// How long one that stays busy, or has not yet upgraded its CRDs, is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(40);

pub struct Operator {
    daemon: Daemon,
}

impl Operator {
    pub fn start(cluster: &mut Cluster, release: &Release, script: &str) -> Result<Self> {
        let (namespace, pod) = match release.charts.is_empty() {
            true => (grant_everything(cluster)?, &Value::Null),
            false => own_pod(cluster, release)?,
        };
        let account = service_account(pod);
        // No controller makes a namespace's `default`.
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        cluster.api().post(&accounts, &json!({"metadata": {"name": account}}))?;
        let token = cluster.plane.service_account_token(namespace, account)?;
        let kubeconfig = cluster.plane.kubeconfig(&[("operator", token)], namespace)?;

        let mut command = Command::new("sh");
        command.args(["-c", script]).envs(environment(pod, namespace));
        command.env("CRDSMITH_TLS_DIR", cluster.plane.directory());
        cluster.confine(&mut command, &kubeconfig);
        for (namespace, service) in release.manifests().filter(|it| it.1.kind() == "Service") {
            if let Some(port) = webhook_port(service, pod) {
                let host = format!("{}.{namespace}.svc", service.name());
                cluster.plane.route(&host, &[port, cluster.conversion.port]);
            }
        }
        cluster.is_operator_running = true;
        Ok(Self {
            daemon: Daemon::start(&command, cluster.plane.directory().join("operator.log"))?,
        })
    }

    /// Waits until the operator has ended, or has gone quiet with `is_done` true.
    pub fn wait(&self, cluster: &Cluster, is_done: impl Fn() -> Result<bool>) -> Result<()> {
        let (started, mut first_request) = (Instant::now(), None);
        let (mut known, mut last_news) = (0, started);
        while self.daemon.exit_code().is_none() {
            let distinct = rights::distinct_requests(&cluster.plane.service_account_requests());
            if distinct > known {
                (known, last_news) = (distinct, Instant::now());
                first_request = first_request.or(Some(last_news));
            }
            let is_over = match first_request {
                // The command may have to compile first.
                None => started.elapsed() > PATIENCE,
                Some(first) => {
                    first.elapsed() > LONGEST_WAIT || (last_news.elapsed() > QUIET && is_done()?)
                }
            };
            if is_over {
                break;
            }
            std::thread::sleep(Duration::from_millis(250));
        }
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.daemon.exit_code().is_some()
    }

    /// What went wrong so far.
    pub fn findings(&self, cluster: &Cluster) -> Vec<Finding> {
        let requests = cluster.plane.service_account_requests();
        let failure = match self.daemon.exit_code() {
            Some(code @ 1..) => Some(format!("the operator exited with {code}")),
            _ if requests.is_empty() => Some("the operator made no request to the server".into()),
            _ => None,
        };
        let help = "the command has to run the operator, which has to use KUBECONFIG";
        let failure = failure.map(|message| {
            let finding = Finding::new(&OPERATOR_FAILED, message).detail(self.daemon.log_tail());
            if requests.is_empty() { finding.help(help) } else { finding }
        });
        rights::refused(&requests).into_iter().chain(failure).collect()
    }
}

pub fn ensure_runnable(release: &Release) -> Result<()> {
    if release.charts.is_empty() {
        ensure!(
            !release.crds.iter().any(Crd::has_webhook),
            "`--run` finds the operator's conversion webhook by a chart's Service, and the \
             releases have no chart; add the chart to the config, or leave `--run` out"
        );
    } else {
        let mut workloads = release.manifests().filter(|(_, it)| it.pod_spec().is_some());
        ensure!(workloads.any(|(_, it)| !it.is_hook()), NEEDS_WORKLOAD);
    }
    Ok(())
}

/// Gives the namespace whose ServiceAccount `default` may now do everything.
fn grant_everything(cluster: &Cluster) -> Result<&'static str> {
    let binding = json!({
        "metadata": {"name": "rehearsed-operator"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "default"}],
    });
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
    cluster.api().post(path, &binding)?.accepted("give the operator its rights")?;
    wait_until("the operator has its rights", || {
        may_list(cluster, "default", "default", "*", "*")
    })?;
    Ok("default")
}

fn may_list(
    cluster: &Cluster,
    namespace: &str,
    account: &str,
    group: &str,
    resource: &str,
) -> Result<bool> {
    let user = format!("system:serviceaccount:{namespace}:{account}");
    let request =
        json!({"namespace": namespace, "verb": "list", "group": group, "resource": resource});
    let review = json!({"spec": {"user": user, "resourceAttributes": request}});
    let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    Ok(cluster.api().post(path, &review)?.body["status"]["allowed"] == true)
}

/// The namespace and pod spec of the workload that may list the most of the release's kinds.
fn own_pod<'r>(cluster: &Cluster, release: &'r Release) -> Result<(&'r str, &'r Value)> {
    let mut ranked = Vec::new();
    for (namespace, workload) in release.manifests().filter(|(_, it)| !it.is_hook()) {
        let Some((_, pod)) = workload.pod_spec().and_then(|it| it.select(&workload.value).pop())
        else {
            continue;
        };
        let mut kinds = 0;
        for crd in &release.crds {
            let (group, resource) = (&crd.spec.group, &crd.spec.names.plural);
            kinds +=
                usize::from(may_list(cluster, namespace, service_account(pod), group, resource)?);
        }
        ranked.push(((kinds, workload.kind() == "Deployment"), (namespace, pod)));
    }
    let best = ranked.into_iter().rev().max_by_key(|(rank, _)| *rank);
    best.map(|(_, own)| own).context(NEEDS_WORKLOAD)
}

const NEEDS_WORKLOAD: &str = "`--run` takes its rights from a chart's workload, and no chart of \
                                  the config renders one; add the chart, or switch the workload \
                                  on in its `values`";

fn service_account(pod: &Value) -> &str {
    let name = pod["serviceAccountName"].as_str().or(pod["serviceAccount"].as_str());
    name.filter(|name| !name.is_empty()).unwrap_or("default")
}

fn in_containers<'p>(pod: &'p Value, list: &'p str) -> impl Iterator<Item = &'p Value> {
    let containers = pod["containers"].as_array().into_iter().flatten();
    containers.filter_map(move |container| container[list].as_array()).flatten()
}

/// The containers' variables that need no node. The user's own win.
fn environment<'p>(pod: &'p Value, namespace: &'p str) -> Vec<(&'p str, &'p str)> {
    let variable = |entry: &'p Value| {
        let value = match entry["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
            Some("metadata.namespace") => namespace,
            Some("metadata.name") => "operator",
            Some("spec.serviceAccountName") => service_account(pod),
            _ => entry["value"].as_str()?,
        };
        let name = entry["name"].as_str().filter(|name| !name.starts_with("KUBERNETES_"))?;
        std::env::var_os(name).is_none().then_some((name, value))
    };
    in_containers(pod, "env").filter_map(variable).collect()
}

/// The pod's port behind the Service's 443, or else behind its first.
fn webhook_port(service: &Manifest, pod: &Value) -> Option<u16> {
    let ports = service.value["spec"]["ports"].as_array()?;
    let port = ports.iter().find(|port| port["port"] == 443).or(ports.first())?;
    let number = match &port["targetPort"] {
        Value::Null => &port["port"],
        Value::String(name) => {
            &in_containers(pod, "ports").find(|port| port["name"] == *name)?["containerPort"]
        }
        number => number,
    };
    number.as_u64()?.try_into().ok()
}
