#![no_main]

use crdsmith::fuzzing::{cel, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(cel, input));
