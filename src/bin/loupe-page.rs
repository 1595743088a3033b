use mcp_loupe::ui::SecondDownload;

fn main() {
    mcp_loupe::ui::run(|| Box::pin(async { rest().await.ok() }));
}

// Here and not in the library, where the worker would be linked with it too.
#[cfg(feature = "split-page")]
#[wasm_split_helpers::wasm_split(rest, fallible)]
fn rest() -> Result<SecondDownload, wasm_split_helpers::SplitLoaderError> {
    Ok(SecondDownload::contents())
}

/// Without the project's linker, as under a plain `trunk serve`, the page is one download.
#[cfg(not(feature = "split-page"))]
async fn rest() -> Result<SecondDownload, std::convert::Infallible> {
    Ok(SecondDownload::contents())
}
