#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| mcp_loupe::internals::fuzz::saved_log(data));
