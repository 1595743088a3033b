fn main() -> std::process::ExitCode {
    mcp_loupe::native::cli::main()
}
