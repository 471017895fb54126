//! A controller's writes, which are in the new shape, for an object that may be in the old one.

use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, Request};
use serde_json::{Value, json};

use super::Reader;
use crate::conversion::Error;
use crate::migration::{Direction, Step, steps_of};
use crate::path::Segment;

const JSON_PATCH: &str = "application/json-patch+json";

pub enum Write {
    Replace(Value),
    Merge(Value),
    Operations(json_patch::Patch),
    Apply(Value),
}

impl Reader {
    /// Whether a URL's path names objects that a migration may be for, or the status of one.
    pub(super) fn is_for(&self, path: &str) -> bool {
        let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
        let ["apis", group, version, rest @ ..] = &parts[..] else { return false };
        let rest = match rest {
            ["namespaces", _, rest @ ..] if !rest.is_empty() => rest,
            _ => rest,
        };
        let ([plural] | [plural, _] | [plural, _, "status"]) = rest else { return false };
        self.migrations.iter().any(|migration| {
            let target = &migration.target;
            let crd = self.crds.iter().find(|crd| target.names(crd));
            target.group.as_ref().is_none_or(|own| own == group)
                && target.has_version(version)
                && crd.is_none_or(|crd| crd.spec.names.plural == *plural)
        })
    }
}

impl Write {
    /// Nothing for a request that is the same in both shapes, as most status patches are.
    pub fn of(reader: &Reader, request: &Request<Vec<u8>>) -> Option<Self> {
        let body: Value = serde_json::from_slice(request.body()).ok()?;
        if request.method() == Method::PUT {
            return Some(Self::Replace(body));
        }
        let paths = || steps_of(&reader.migrations).flat_map(Step::paths).map(|it| it.segments());
        let is_affected = paths().any(|path| reaches(&body, path));
        match request.headers().get(CONTENT_TYPE)?.to_str().ok()? {
            "application/merge-patch+json" if is_affected => Some(Self::Merge(body)),
            "application/apply-patch+yaml" if is_affected => Some(Self::Apply(body)),
            JSON_PATCH => {
                let pointers = body.as_array()?.iter().flat_map(|it| [&it["path"], &it["from"]]);
                let mut pointers = pointers.filter_map(Value::as_str);
                let is_affected = pointers.any(|pointer| paths().any(|it| overlaps(pointer, it)));
                is_affected
                    .then(|| serde_json::from_slice(request.body()).ok().map(Self::Operations))?
            }
            _ => None,
        }
    }

    /// The request that does the same to `stored`, and whether to try again after a conflict.
    pub fn for_stored(
        &self,
        reader: &Reader,
        request: &Request<Vec<u8>>,
        stored: &Value,
    ) -> Result<(Request<Vec<u8>>, bool), Error> {
        let mut request = request.clone();
        let before = reader.reading(stored).object;
        if before == *stored {
            return Ok((request, false));
        }
        request.headers_mut().remove(CONTENT_LENGTH);
        let with_body = |mut request: Request<_>, body: Value| {
            *request.body_mut() = body.to_string().into_bytes();
            request
        };
        let mut after = before.clone();
        match self {
            Self::Replace(object) => {
                let object = reader.write(stored, &before, object.clone())?;
                return Ok((with_body(request, object), false));
            }
            Self::Apply(fields) => {
                return Ok((with_body(request, in_shape_of(reader, stored, fields)), false));
            }
            Self::Merge(patch) => json_patch::merge(&mut after, patch),
            Self::Operations(patch) => json_patch::patch(&mut after, patch).map_err(Error::of)?,
        }
        let (version, written) =
            ("/metadata/resourceVersion", reader.write(stored, &before, after)?);
        // The patch is right only for this state of the object, or for the one that its caller named.
        let named = written.pointer(version).or(stored.pointer(version));
        let mut operations =
            Vec::from_iter(json_patch::diff(stored, &written).iter().map(|it| json!(it)));
        operations.push(json!({"op": "add", "path": version, "value": named}));
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON_PATCH));
        Ok((with_body(request, operations.into()), named == stored.pointer(version)))
    }
}

/// `fields` with those steps undone that `stored` has yet to go through.
fn in_shape_of(reader: &Reader, stored: &Value, fields: &Value) -> Value {
    let (mut object, mut fields) = (stored.clone(), fields.clone());
    let mut ahead = Vec::new();
    for migration in reader.migrations_of(stored) {
        let is_default = |path: &_, value: &_| migration.is_default(path, value);
        for step in &migration.steps {
            let has_value = step.path().select(&object).iter().any(|(at, it)| !is_default(at, it));
            let account = step.apply(&mut object, Direction::Forward);
            if has_value && !account.is_ok_and(|account| account.changes.is_empty()) {
                ahead.push(step);
            }
        }
    }
    for step in ahead.into_iter().rev() {
        let mut undone = fields.clone();
        if step.apply(&mut undone, Direction::Reverse).is_ok() {
            fields = undone;
        }
    }
    fields
}

/// Whether a patch sets or deletes something at, above or below `path`.
fn reaches(patch: &Value, path: &[Segment]) -> bool {
    match (patch, path) {
        (Value::Object(fields), [Segment::Key(key), rest @ ..]) => {
            fields.get(key).is_some_and(|field| reaches(field, rest))
        }
        _ => true,
    }
}

fn overlaps(pointer: &str, path: &[Segment]) -> bool {
    pointer.split('/').skip(1).zip(path).all(|(token, segment)| {
        segment.as_key().is_none_or(|key| token.replace("~1", "/").replace("~0", "~") == key)
    })
}
