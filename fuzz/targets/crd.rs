#![no_main]

use crdsmith::fuzzing::{crd, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(crd, input));
