//! Opt-in API conventions.

pub fn is_convention(_: &crate::finding::Rule) -> bool {
    false
}
