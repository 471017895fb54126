//! Lists, a page at a time, so that memory does not follow the number of objects.

use crdsmith_core::migration::object_name;
use serde_json::Value;

use super::{Client, Collection};
use crate::{Error, Progress, Result};

/// Pages are sized by their bytes, since objects range from a few hundred bytes to a megabyte.
const PAGE_BYTES: usize = 512 << 10;
const FIRST_PAGE: usize = 10;
const LARGEST_PAGE: usize = 500;

impl Client {
    /// Visits each object of a collection once. The query asks for the same page in any version.
    pub fn for_each_page(
        &self,
        collection: &Collection,
        mut visit: impl FnMut(Vec<Value>, &str) -> Result<()>,
    ) -> Result<()> {
        let (mut limit, mut token, mut last_key) = (FIRST_PAGE, String::new(), String::new());
        let mut repeating = false;
        loop {
            let mut query = form_urlencoded::Serializer::new(format!("limit={limit}"));
            let page = query.append_pair("continue", &token).finish();
            let answer = collection.list(self, &page)?;
            let next = answer.body["metadata"]["continue"].as_str().unwrap_or_default().to_owned();
            if answer.status == 410 && !token.is_empty() {
                // The snapshot has expired. The server usually offers a token that goes on in the
                // present; without one, start over and pass what was seen.
                self.report(Progress::Note(
                    "the list has expired; going on from where it was".into(),
                ));
                repeating |= next.is_empty();
                token = next;
                continue;
            }
            let bytes = answer.bytes;
            let mut list = answer.accepted(format!("list {collection}"))?;
            let Some(Value::Array(mut items)) = list.get_mut("items").map(Value::take) else {
                return Err(Error::Invalid(format!(
                    "{} gave no list for {collection}",
                    self.name()
                )));
            };
            limit = (PAGE_BYTES * items.len() / bytes.max(1)).clamp(2, LARGEST_PAGE);
            if repeating {
                items.retain(|item| object_name(item) > last_key);
            }
            if let Some(last) = items.last() {
                last_key = object_name(last);
            }
            visit(items, &page)?;
            if next.is_empty() {
                return Ok(());
            }
            token = next;
        }
    }
}
