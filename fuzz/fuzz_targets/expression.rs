#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| rocprof_sqlite::fuzz::expression(input));
