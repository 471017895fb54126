//! The switches of the lowering.

use crdsmith_core::kube_version::KubeVersion;

use super::{ControllerGen, Improvement, Profile};
use crate::raw::{KubeRelease, RawType};

/// What the user chooses about a CRD's schema.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub profile: Profile,
    pub improvements: Vec<Improvement>,
    /// The default is true.
    pub allow_dangerous_types: Option<bool>,
    /// The default is true.
    pub generate_embedded_object_meta: Option<bool>,
    pub releases: Releases,
}

/// The programs that a CRD is written for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Releases {
    pub controller_gen: ControllerGen,
    pub server: KubeVersion,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// All of JSON Schema may be used, not only what is structural.
    pub exact: bool,
    pub floats: bool,
    pub embedded_object_meta: bool,
    /// Fields are optional unless they are marked.
    pub optional_by_default: bool,
    /// The server allows no junctor at the root of a kind with the status subresettings.
    pub plain_root: bool,
    pub releases: Releases,
    /// The release whose `crd()` is followed, under `profile: kube`.
    pub kube: Option<KubeRelease>,
    /// One bit for each improvement that is left out.
    lacking: u32,
}

impl Options {
    pub fn for_crd(raw: &RawType, settings: &Settings) -> Self {
        let options = Self {
            floats: settings.allow_dangerous_types.unwrap_or(true),
            embedded_object_meta: settings.generate_embedded_object_meta.unwrap_or(true),
            releases: settings.releases,
            // A plain struct has no `crd()` to follow.
            kube: raw.kube.filter(|_| settings.profile == Profile::Kube),
            ..Self::default()
        };
        let is_lacking = |it: &Improvement| !settings.improvements.contains(it);
        let lacking = Improvement::ALL.into_iter().filter(is_lacking);
        lacking.filter(|_| options.kube.is_some()).fold(options, Self::without)
    }

    pub fn for_json_schema() -> Self {
        Self { exact: true, floats: true, ..Self::default() }
    }

    pub fn follows_0_23(self) -> bool {
        self.releases.controller_gen >= ControllerGen::V0_23
    }

    /// The default profile has every improvement.
    pub fn has(self, improvement: Improvement) -> bool {
        self.lacking & (1 << improvement as u32) == 0
    }

    pub fn without(self, improvement: Improvement) -> Self {
        Self { lacking: self.lacking | (1 << improvement as u32), ..self }
    }

    pub fn with_all_improvements(self) -> Self {
        Self { lacking: 0, ..self }
    }
}
