//! `rehearse` through the example's five releases, with the last one's controller.

use std::net::TcpListener;
use std::process::Command;

use super::releases::{CONFIG, Release};
use crate::server::crdsmith_with_programs;
use crate::support::{Run, Scratch};

/// The command, and the repository in which it runs.
pub fn command() -> (Command, Scratch) {
    let (scratch, [.., last]) = (Scratch::new(), Release::ALL);
    for release in Release::ALL {
        for path in ["examples", "migrations"] {
            let _ = std::fs::remove_dir_all(scratch.path(path));
            scratch.copy(&release.directory().join(path), path);
        }
        scratch.commit_all();
        let mut git = Command::new("git");
        Run::of(git.current_dir(scratch.root()).arg("tag").arg(release.version())).exits(0);
    }
    // The webhook's own default is port 9443 of every interface.
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let service = "examples/operator/chart/templates/conversion.yaml";
    scratch.edit(service, "9443", &address.port().to_string());

    let mut command = crdsmith_with_programs(&scratch);
    command.env("WEBHOOK_ADDRESS", address.to_string());
    command.env("OPERATOR", last.directory().join("operator"));
    command.args(["rehearse", "--config", CONFIG, "--run", r#""$OPERATOR""#]);
    command.args(Release::ALL.into_iter().filter(|it| *it != last).map(Release::version));
    (command, scratch)
}
