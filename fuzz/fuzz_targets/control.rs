#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hive_fuzz::checks::control::check(bytes));
