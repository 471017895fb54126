//! What a run is asked to do.

use crdsmith_core::apiserver::lint::Settings;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;

use crate::{BackupStore, Scope};

pub struct MigrateOptions<'a> {
    /// Without new CRDs, the cluster's are left alone.
    pub scope: Scope<'a>,
    /// Whether the migrations are the config's, which also says in which phase each is released.
    pub is_from_config: bool,
    pub old: &'a [Crd],
    pub controller_ready: bool,
    /// What the user accepts by name.
    pub levels: &'a Settings,
    pub backups: &'a dyn BackupStore,
    /// For a server that does not say its own.
    pub release: KubeVersion,
}
