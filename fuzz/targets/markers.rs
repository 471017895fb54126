#![no_main]

use crdsmith::fuzzing::{markers, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(markers, input));
