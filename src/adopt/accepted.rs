//! The losses that the committed CRDs already have. A switch to crdsmith has to ship them as they are.

use crdsmith_core::finding::Finding;
use crdsmith_core::kube_version::KubeVersion;
use crdsmith_core::model::Crd;
use crdsmith_rust::workspace::ReadMode;

use super::Adoption;
use crate::config::{Project, SourceKind};
use crate::generate::{Fresh, losses, unconverted};

impl Adoption {
    /// `project` is the config that `config_text` gives.
    pub fn shipped_losses(&self, project: &Project, kube: KubeVersion) -> Vec<Finding> {
        let mut found: Vec<_> = self.shipped.iter().flat_map(unconverted).collect();
        found.retain(losses::is_loss);
        let sources = project.config.sources.iter().filter(|_| !self.shipped.is_empty());
        for source in sources.filter(|source| matches!(source.kind(), SourceKind::Package(_))) {
            let mut alone = project.clone();
            alone.keeps_lock_file = true;
            (alone.config.sources, alone.read) = (vec![source.clone()], Some(ReadMode::Source));
            // This is not worth a build. `generate` will say what is wrong with such a source.
            let Ok(fresh) = Fresh::complete(&alone, kube) else { continue };
            let is_shipped = |loss: &&Finding| {
                let committed = outline(self.shipped.iter(), loss);
                committed.is_some() && committed == outline(fresh.crds().into_iter(), loss)
            };
            found.extend(fresh.losses.iter().filter(is_shipped).cloned());
        }
        found
    }
}

/// What a CRD says of the loss's field: null if it lacks it, and else its default and values.
fn outline<'a>(
    mut crds: impl Iterator<Item = &'a Crd>,
    loss: &Finding,
) -> Option<serde_json::Value> {
    let crd = crds.find(|crd| Some(crd.name()) == loss.crd.as_deref())?;
    let field = crd.version(loss.version.as_ref()?)?.root()?.at(loss.path.as_ref()?);
    Some(serde_json::json!(field.map(|it| (&it.default, &it.enum_values))))
}
