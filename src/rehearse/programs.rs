//! Finds etcd and kube-apiserver.

use std::env;
use std::path::{PathBuf, absolute};

use anyhow::{Context, Result};

/// From `KUBEBUILDER_ASSETS`, or else the PATH.
pub fn find(name: &str) -> Result<PathBuf> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").filter(|it| !it.is_empty()).map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = assets.into_iter().chain(env::split_paths(&path)).map(|it| it.join(name));
    let found = files.find(|file| file.is_file()).with_context(|| {
        format!(
            "a rehearsal needs `{name}`, which is neither in KUBEBUILDER_ASSETS nor on the PATH; \
             get etcd and kube-apiserver with `export KUBEBUILDER_ASSETS=$(setup-envtest use -p \
             path)`, or as conda-forge's `etcd` and `kubernetes-server`"
        )
    })?;
    Ok(absolute(found)?)
}
