#![no_main]

use crdsmith::fuzzing::{emitter, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(emitter, input));
