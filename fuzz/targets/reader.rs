#![no_main]

use crdsmith::fuzzing::{reader, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(reader, input));
