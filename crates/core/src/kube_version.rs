//! The Kubernetes release whose rules apply.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

/// A Kubernetes 1.x release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubeVersion {
    pub minor: u32,
}

impl KubeVersion {
    /// The first release with CEL rules on by default.
    const OLDEST_MINOR: u32 = 25;

    /// The last release whose rules are known. Later ones are judged by its rules.
    pub const NEWEST_KNOWN: Self = Self { minor: 37 };

    pub fn at_least(self, minor: u32) -> bool {
        self.minor >= minor
    }
}

impl Default for KubeVersion {
    fn default() -> Self {
        Self { minor: 34 }
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = (text.strip_prefix('v').unwrap_or(text).strip_prefix("1."))
            .and_then(|rest| rest.split('.').next()?.parse().ok())
            .ok_or_else(|| format!("`{text}` is not a Kubernetes version; write one like 1.34"))?;
        if minor < Self::OLDEST_MINOR {
            return Err(format!(
                "Kubernetes {text} is too old; use 1.{} or later",
                Self::OLDEST_MINOR
            ));
        }
        Ok(Self { minor })
    }
}

impl<'de> Deserialize<'de> for KubeVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asking for a string keeps the spelling of an unquoted `1.30`.
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for KubeVersion {
    fn schema_name() -> Cow<'static, str> {
        "KubeVersion".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": ["string", "number"],
            "description": "A Kubernetes release, such as 1.34.",
        })
    }
}
