//! Whether a release fits into the Secret in which Helm stores it.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use crdsmith_core::finding::{Finding, Level};
use serde_json::{Value, json};

use super::files;
use super::outputs::unrenderable;
use super::rules::RELEASE_TOO_LARGE;
use crate::helm::Rendering;

const SECRET_BYTES: usize = 1 << 20;

/// Go's gzip is not ours, so the size is known only to within a few per cent.
const NEAR_LIMIT_BYTES: usize = SECRET_BYTES / 100 * 95;

pub fn check(rendering: &Rendering) -> Result<Option<Finding>> {
    let Some(bytes) = stored_bytes(&release(rendering)?) else { return Ok(None) };
    let (level, verb) = match bytes {
        0..NEAR_LIMIT_BYTES => return Ok(None),
        NEAR_LIMIT_BYTES..=SECRET_BYTES => (Level::Warning, "may not fit"),
        _ => (Level::Error, "does not fit"),
    };
    let message = format!(
        "the release takes about {} KiB, and {verb} into Helm's Secret of 1024 KiB",
        bytes >> 10
    );
    let help = "cut descriptions with `maxDescLen`, move CRDs to a subchart's `crds/`, or list \
                files that no template reads in .helmignore";
    let finding = Finding::new(&RELEASE_TOO_LARGE, message).level(level).file(&rendering.chart);
    Ok(Some(finding.help(help).with("bytes", bytes).with("limit", SECRET_BYTES)))
}

/// The bulk of Helm's JSON: the chart's files in base64, and what it renders. Of a subchart, only
/// what it renders is stored.
fn release(rendering: &Rendering) -> Result<String> {
    let mut stored = Vec::new();
    for file in files::of_chart(&rendering.chart) {
        let name = file.strip_prefix(&rendering.chart).unwrap_or(&file);
        if name == "values.yaml" {
            stored.push(super::values::read(&file)?);
        } else if !name.starts_with("charts") {
            let data =
                std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            stored.push(
                json!({"name": name.to_string_lossy(), "data": BASE64_STANDARD.encode(data)}),
            );
        }
    }
    stored.push(rendering.text()?.map_err(|said| unrenderable(&rendering.chart, &said))?.into());
    Ok(Value::from(stored).to_string())
}

/// Helm compresses the JSON, and stores that in base64. Nothing, if it is small enough as it is.
fn stored_bytes(release: &str) -> Option<usize> {
    let in_base64 = |bytes: usize| bytes.div_ceil(3) * 4;
    (in_base64(release.len()) >= NEAR_LIMIT_BYTES)
        .then(|| in_base64(miniz_oxide::deflate::compress_to_vec(release.as_bytes(), 9).len()))
}
