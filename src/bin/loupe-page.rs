fn main() {
    mcp_loupe::ui::run();
}
