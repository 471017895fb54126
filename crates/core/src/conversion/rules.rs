//! What `generate` and `check` report about the conversion between a kind's versions.

crate::finding::rules! {
    CONVERSION_INCOMPLETE: "conversion-incomplete", Error,
        "A field is lost, missing, invalid or changed on its way to another version.",
        "For each kind with a listed migration across versions, objects that fill every served \
         schema go to the other version and back. Add or correct a step. `remove` says that a \
         field may be lost, and `default` gives a new required field its value. Give a field the \
         same limits in both versions, since the server checks only the version of the write.";
    CONVERSION_UNSAFE: "conversion-unsafe", Error,
        "One version is a way around the rules of another, or can lose one of its values.",
        "What one version lacks is kept in an annotation, which every writer of the object can \
         edit. That is no place for a status or an immutable field, nor for a field of list items \
         that have no key, nor for one that a rule ties to another field. Give both versions the \
         field, the `oldSelf` rule and the status subresource, and the list its keys.";
}
