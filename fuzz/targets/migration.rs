#![no_main]

use crdsmith::fuzzing::{migration, run};

libfuzzer_sys::fuzz_target!(|input: &str| run(migration, input));
