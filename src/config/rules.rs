//! What can be wrong with the config.

crdsmith_core::finding::rules! {
    CONFIG_INVALID: "config-invalid", Error,
        "crdsmith.yaml has an unknown key, a wrong value, or keys that do not go together.",
        "Unknown keys are errors, so that a mistyped one cannot pass unnoticed. \
         `crdsmith schema config` prints a JSON Schema with every key, for your editor.";
    CONFIG_KEY_UNKNOWN: "config-key-unknown", Warning,
        "A source's `conversion` has a key that the server does not know.",
        "`conversion` is copied into the CRD as it stands. The server drops the key, and `kubectl \
         apply` refuses the CRD. Correct or remove it.";
}
