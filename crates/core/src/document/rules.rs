//! What can be wrong with a file before any command looks at its content.

crate::finding::rules! {
    FILE_UNREADABLE: "file-unreadable", Error,
        "A file cannot be read, or is too large.",
        "The file is missing, closed to this user, or over the size limit. The other files are \
         still checked, and the command exits with 2.";
    YAML_INVALID: "yaml-invalid", Error,
        "A file is not YAML or JSON as kubectl reads it.",
        "The finding gives the line and column at which reading stopped. The other files are \
         still checked, and the command exits with 2.";
    FILE_IS_TEMPLATE: "file-is-template", Error,
        "A file is a Helm template, not YAML.",
        "Text between `{{` and `}}` has no meaning until Helm renders it. Pipe the output of \
         `helm template` to crdsmith and give `-` as the path.";
    KEY_REPEATED: "key-repeated", Warning,
        "A mapping gives one key twice.",
        "kubectl keeps the later value and drops the earlier one without a word. Remove one.";
    CRD_UNREADABLE: "crd-unreadable", Error,
        "A CRD has a value of the wrong JSON type, or is not apiextensions.k8s.io/v1.",
        "The API server could not decode this document. Kubernetes 1.22 removed \
         apiextensions.k8s.io/v1beta1; in v1 each entry of `spec.versions` has its own schema.";
}
