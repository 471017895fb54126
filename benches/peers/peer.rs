//! The peers, built from pinned Go modules under cargo's target directory.

use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy)]
pub struct Peer {
    module: &'static str,
    /// Below the module.
    package: &'static str,
    version: &'static str,
}

pub const CONTROLLER_GEN: Peer = Peer {
    module: "sigs.k8s.io/controller-tools",
    package: "/cmd/controller-gen",
    version: "v0.23.0",
};
pub const CRDIFY: Peer = Peer { module: "sigs.k8s.io/crdify", package: "", version: "v0.6.0" };
pub const KUBECONFORM: Peer =
    Peer { module: "github.com/yannh/kubeconform", package: "/cmd/kubeconform", version: "v0.8.0" };
pub const KUBECTL_VALIDATE: Peer =
    Peer { module: "sigs.k8s.io/kubectl-validate", package: "", version: "v0.0.4" };

impl Peer {
    fn program(self) -> &'static str {
        [self.package, self.module].iter().find_map(|path| Some(path.rsplit_once('/')?.1)).unwrap()
    }

    pub fn name(self) -> String {
        format!("{} {}", self.program(), self.version)
    }

    /// The peer, set to run in `directory`.
    pub fn command(self, directory: &Path) -> Command {
        let Self { module, package, version } = self;
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers").join(self.name());
        if !home.join(self.program()).exists() {
            std::fs::create_dir_all(&home).unwrap();
            std::fs::write(
                home.join("go.mod"),
                format!("module peer\n\ngo 1.24.0\n\nrequire {module} {version}\n"),
            )
            .unwrap();
            let mut go = Command::new("go");
            go.args(["build", "-mod=mod", "-o", self.program(), &format!("{module}{package}")])
                .current_dir(&home);
            assert!(
                go.status().is_ok_and(|status| status.success()),
                "cannot build {} with Go",
                self.name()
            );
        }
        let mut command = Command::new(home.join(self.program()));
        command.current_dir(directory).env("KUBECONFIG", directory.join("no-kubeconfig"));
        command
    }
}
