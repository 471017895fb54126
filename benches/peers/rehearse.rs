//! `rehearse` of the example operator, from the release before its tolerations moved.

use std::time::Instant;

use serde_json::Value;

use crate::measure::{Cost, median, once, print_versus};
use crate::server::{Server, binary};
use crate::support::{Scratch, repository};

const CONFIG: &str = "examples/operator/crdsmith.yaml";
const CRD: &str = "examples/operator/chart/crds/operator.openstack.org_openstacks.yaml";

pub fn run() {
    let scratch = Scratch::new();
    for path in ["examples/operator", "migrations"] {
        scratch.copy(&repository(path), path);
    }
    let expanded = scratch.read(CRD);
    scratch.write(CRD, before_the_move(&expanded)).commit_all();
    scratch.write(CRD, expanded);

    let programs = ["etcd", "kube-apiserver"].map(|name| binary(name).with_file_name(""));
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(programs.into_iter().chain(std::env::split_paths(&path)));
    let mut command = scratch.command();
    command.env("PATH", path.unwrap()).env("HELM", binary("helm"));
    command.args(["rehearse", "--config", CONFIG]);
    let rehearsal = median(|| once(&mut command, &[0]));
    let start = median(|| {
        let (started, _server) = (Instant::now(), Server::start());
        Cost { seconds: started.elapsed().as_secs_f64(), megabytes: 0.0 }
    });
    print_versus("`rehearse` of the example's move", rehearsal, "only starting the server", start);
}

fn before_the_move(expanded: &str) -> String {
    let mut crd: Value = serde_yaml::from_str(expanded).unwrap();
    crd["metadata"].as_object_mut().unwrap().remove("annotations");
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let item = &mut spec["properties"]["operatorOverrides"]["items"];
    item.as_object_mut().unwrap().remove("x-kubernetes-validations");
    let fields = &mut item["properties"];
    let tolerations = fields.as_object_mut().unwrap().remove("tolerations").unwrap();
    fields["controllerManager"]["properties"]["tolerations"] = tolerations;
    crd.to_string()
}
