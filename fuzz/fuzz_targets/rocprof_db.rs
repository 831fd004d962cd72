#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| rocprof_sqlite::fuzz::trace_files("rocprof-db", input));
