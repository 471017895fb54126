//! The rule of a failure that has none of its own.

crdsmith_core::finding::rules! {
    COMMAND_FAILED: "command-failed", Error,
        "The command could not do its job.",
        "Something that it needs is missing or wrong, such as an argument, a file or a program. \
         The message says which, and the exit code is 2.";
}
