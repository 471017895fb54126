//! The ConversionReview exchange.
//!
//! Parsed JSON takes many times the size of its text, so only one object is parsed at a time.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Value, json};

use super::{Converter, Error, ErrorKind, Fault, too_deeply_nested};
use crate::migration::object_name;

const REVIEW_VERSIONS: [&str; 2] = ["apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"];

/// The answer to a ConversionReview.
#[derive(Debug)]
pub struct Answer {
    /// The body of the response, for HTTP status 200.
    pub json: Vec<u8>,
    /// Why the answer's result is `Failure`, if it is.
    pub failure: Option<Error>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review {
    api_version: String,
    kind: String,
    request: Request,
}

#[derive(Deserialize)]
struct Request {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    wanted: String,
    objects: Option<Vec<IgnoredAny>>,
}

impl Converter {
    /// Answers a ConversionReview. An object that cannot be converted gives an answer whose
    /// result is `Failure`; the error is for a request that is no ConversionReview, and calls for
    /// HTTP status 400.
    pub fn review(&self, review: Value) -> Result<Value, Error> {
        let answer = self.review_json(review.to_string().as_bytes(), |_, _| {})?;
        serde_json::from_slice(&answer.json).map_err(|error| ErrorKind::Request.because(error))
    }

    /// Like [`review`](Self::review), from text to text and in far less memory. `on_fault` gets
    /// each value that did not come through, after its object's name, for a log.
    pub fn review_json(
        &self,
        json: &[u8],
        mut on_fault: impl FnMut(&str, Fault),
    ) -> Result<Answer, Error> {
        let Review { api_version, kind, request } = read(json)?;
        let Request { uid, wanted, objects } = request;
        let head = format!(
            r#"{{"apiVersion":"{api_version}","kind":"{kind}","response":{{"uid":{},"#,
            Value::from(uid)
        );
        let mut answer = Vec::with_capacity(json.len());
        answer
            .extend(head.bytes().chain(*br#""result":{"status":"Success"},"convertedObjects":["#));
        let (start, mut failure) = (answer.len(), None);
        let mut convert = |object: Value| {
            if failure.is_some() {
                return;
            }
            let name = object_name(&object);
            match self.convert_for_server(object, &wanted) {
                Ok(converted) => {
                    converted.faults.into_iter().for_each(|fault| on_fault(&name, fault));
                    answer.extend((answer.len() > start).then_some(b','));
                    answer.extend_from_slice(converted.object.to_string().as_bytes());
                }
                Err(error) => {
                    let message = format!("cannot convert `{name}` to {wanted}: {error}");
                    failure = Some(error.kind().because(message));
                }
            }
        };
        if objects.is_some() {
            let each = EachItem { below: &["request", "objects"], visit: &mut convert };
            each.deserialize(&mut serde_json::Deserializer::from_slice(json)).map_err(|error| {
                ErrorKind::Request.because(too_deeply_nested(json).unwrap_or(error.to_string()))
            })?;
        }
        match &failure {
            Some(error) => {
                let result = json!({"status": "Failure", "message": error.to_string()});
                answer = format!(r#"{head}"result":{result}}}}}"#).into();
            }
            None => answer.extend(b"]}}"),
        }
        Ok(Answer { json: answer, failure })
    }
}

fn read(json: &[u8]) -> Result<Review, Error> {
    let refuse = |why: &dyn fmt::Display| {
        ErrorKind::Request.because(format_args!(
            "the request is not a ConversionReview of {}: {why}",
            REVIEW_VERSIONS[0]
        ))
    };
    let review: Review = serde_json::from_slice(json).map_err(|error| refuse(&error))?;
    if review.kind != "ConversionReview" || !REVIEW_VERSIONS.contains(&&*review.api_version) {
        return Err(refuse(&"it has another `kind` or `apiVersion`"));
    }
    Ok(review)
}

/// Hands over each item of the list `below` these keys, and skips all else.
struct EachItem<'a> {
    below: &'a [&'a str],
    visit: &'a mut dyn FnMut(Value),
}

impl<'de> DeserializeSeed<'de> for EachItem<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.below {
            [] => deserializer.deserialize_seq(self),
            _ => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for EachItem<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a ConversionReview")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match self.below {
                [first, below @ ..] if key == *first => {
                    fields.next_value_seed(EachItem { below, visit: self.visit })?;
                }
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.visit)(item);
        }
        Ok(())
    }
}
