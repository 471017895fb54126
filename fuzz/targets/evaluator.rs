#![no_main]

use crdsmith::fuzzing::{evaluator, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(evaluator, input));
