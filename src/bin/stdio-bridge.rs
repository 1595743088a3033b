fn main() -> std::process::ExitCode {
    mcp_loupe::native::bridge::main(include!(concat!(env!("OUT_DIR"), "/files.rs")))
}
