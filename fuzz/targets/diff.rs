#![no_main]

use crdsmith::fuzzing::{diff, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(diff, input));
