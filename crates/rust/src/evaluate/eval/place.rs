//! What a `&mut` points at: a variable, or a part of one.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value as Json;

use super::Value;
use crate::evaluate::decline::{Decline, EvalResult};
use crate::evaluate::ty::{JSON, Ty};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    variable: Rc<RefCell<Value>>,
    /// The positions of the fields that lead from there.
    fields: Vec<usize>,
    /// The keys that lead on, within JSON.
    keys: Vec<String>,
    /// It is the `Map` inside a JSON object.
    pub is_map: bool,
    /// Where that is written somewhere.
    pub ty: Option<Ty>,
}

impl Place {
    pub fn new(value: Value, ty: Option<Ty>) -> Self {
        let variable = Rc::new(RefCell::new(value));
        Self { variable, fields: Vec::new(), keys: Vec::new(), is_map: false, ty }
    }

    pub fn field(mut self, position: usize, ty: Ty) -> Self {
        self.fields.push(position);
        Self { ty: Some(ty), ..self }
    }

    pub fn key(mut self, key: String) -> Self {
        self.keys.push(key);
        Self { is_map: false, ty: Some(JSON), ..self }
    }

    /// `None` if there is no such part. As with `value["a"] = ...`, a missing key comes to be.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Value) -> Option<T>) -> Option<T> {
        let mut variable = self.variable.try_borrow_mut().ok()?;
        let mut value = &mut *variable;
        for position in &self.fields {
            let Value::Declared { fields, .. } = value else { return None };
            value = fields.get_mut(*position)?;
        }
        if self.keys.is_empty() {
            return change(value);
        }
        let Value::Json(root) = value else { return None };
        let json = self.keys.iter().try_fold(root, |json, key| match json {
            Json::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
            Json::Object(_) | Json::Null => Some(&mut json[key]),
            _ => None,
        })?;
        let mut part = Value::Json(json.take());
        let outcome = change(&mut part);
        let Value::Json(changed) = part else { return None };
        *json = changed;
        outcome
    }

    /// A copy of what is there.
    pub fn load(&self) -> EvalResult<Value> {
        let value = self.edit(|value| Some(value.clone()));
        match value.ok_or_else(|| Decline::new("the value has no such part"))? {
            Value::Json(Json::Object(entries)) if self.is_map => Ok(Value::Map(
                entries.into_iter().map(|(key, it)| (Value::Text(key), Value::Json(it))).collect(),
            )),
            value => Ok(value),
        }
    }
}
