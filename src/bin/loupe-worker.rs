fn main() {
    mcp_loupe::worker::run();
}
