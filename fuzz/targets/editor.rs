#![no_main]

use crdsmith::fuzzing::{editor, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(editor, input));
