//! The ConversionReview exchange.

use serde_json::{Value, json};

use super::{Converter, Error};
use crate::migration::object_name;

const REVIEW_VERSIONS: [&str; 2] = ["apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"];

impl Converter {
    /// Answers a ConversionReview. An object that cannot be converted gives an answer whose
    /// result is `Failure`; the error is for a request that is no ConversionReview, and calls for
    /// HTTP status 400.
    pub fn review(&self, mut review: Value) -> Result<Value, Error> {
        let is_review = review["kind"] == "ConversionReview"
            && REVIEW_VERSIONS.iter().any(|version| review["apiVersion"] == *version);
        if !is_review {
            return Err(Error(format!(
                "the request is not a ConversionReview of {}",
                REVIEW_VERSIONS[0]
            )));
        }
        let objects = review.pointer_mut("/request/objects").map_or(Value::Null, Value::take);
        let request = &review["request"];
        let (Some(uid), Some(wanted), Value::Array(_) | Value::Null) =
            (request["uid"].as_str(), request["desiredAPIVersion"].as_str(), &objects)
        else {
            let message = "the ConversionReview needs a `request` with `uid`, \
                           `desiredAPIVersion` and `objects`";
            return Err(Error(message.into()));
        };
        let objects = if let Value::Array(objects) = objects { objects } else { Vec::new() };
        let converted: Result<Vec<_>, _> = (objects.into_iter())
            .map(|object| {
                let name = object_name(&object);
                (self.convert_for_server(object, wanted))
                    .map_err(|error| format!("cannot convert `{name}` to {wanted}: {error}"))
            })
            .collect();
        let mut answer = json!({
            "apiVersion": review["apiVersion"], "kind": review["kind"], "response": {"uid": uid},
        });
        let response = &mut answer["response"];
        match converted {
            Ok(objects) => {
                response["result"] = json!({"status": "Success"});
                response["convertedObjects"] = objects.into();
            }
            Err(message) => response["result"] = json!({"status": "Failure", "message": message}),
        }
        Ok(answer)
    }
}
