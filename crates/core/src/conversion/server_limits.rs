//! What makes an object impossible to convert for an API server. One such object fails every list
//! of its kind, so each message names it.

use serde::Deserialize;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use super::Error;
use crate::apiserver::validate::ANNOTATION_BYTES;
use crate::migration::object_name;

/// How deep serde_json reads.
const JSON_DEPTH: usize = 127;
/// A ConversionReview holds its objects in `request.objects[]`.
const REVIEW_DEPTH: usize = 3;

/// Refuses an object that could not make the way there and back. `levels` is how deep it was.
pub fn check(converted: &Value, levels: usize) -> Result<(), Error> {
    let (levels, most) = (levels.max(depth(converted)), JSON_DEPTH - REVIEW_DEPTH);
    if levels > most {
        return Err(Error::of(format!("it nests {levels} levels deep, and {most} are the most")));
    }
    let annotations = converted["metadata"]["annotations"].as_object().into_iter().flatten();
    let bytes: usize =
        annotations.map(|(key, text)| key.len() + text.as_str().map_or(0, str::len)).sum();
    if bytes > ANNOTATION_BYTES {
        return Err(Error::of(format!(
            "with the values that the version cannot hold, its annotations would take {bytes} \
             bytes, and the server allows {ANNOTATION_BYTES}"
        )));
    }
    Ok(())
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The names in a list or a ConversionReview. serde_json skips other fields at any depth.
#[derive(Deserialize)]
struct Names {
    request: Option<Box<Names>>,
    #[serde(default, alias = "objects")]
    items: Vec<Names>,
    #[serde(default)]
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
struct Metadata {
    namespace: Option<String>,
    name: Option<String>,
}

/// Names the object that nests too deeply, if that is why `json` cannot be read.
pub fn too_deeply_nested(json: &[u8]) -> Option<String> {
    let mut reader = serde_json::Deserializer::from_slice(json);
    let error = serde_path_to_error::deserialize::<_, Value>(&mut reader).err()?;
    let whole: Names = serde_json::from_slice(json).ok()?;
    let index = error.path().iter().find_map(|segment| match segment {
        Segment::Seq { index } => Some(*index),
        _ => None,
    });
    let list = whole.request.as_deref().unwrap_or(&whole);
    let Metadata { namespace, name } =
        &index.and_then(|index| list.items.get(index)).unwrap_or(&whole).metadata;
    let name = object_name(&json!({"metadata": {"namespace": namespace, "name": name}}));
    (error.path().iter().count() >= JSON_DEPTH).then(|| {
        let most = JSON_DEPTH - REVIEW_DEPTH;
        format!("cannot read `{name}`: it nests more than {most} levels deep; flatten or delete it")
    })
}
