#![no_main]

use crdsmith::fuzzing::{paths, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(paths, input));
