//! Turns a compiled wasm program into the files that a browser loads. The bridge's build and Trunk
//! both use it, so they ship the same page.

use std::error::Error;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

/// Writes NAME.js and NAME_bg.wasm in `out`, and the page's second download under `out/snippets`,
/// which is the one other place that Trunk copies.
pub fn link(program: &Path, name: &str, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut compiled = fs::read(program)?;
    if name == "loupe-page" {
        compiled = split(&compiled, out)?;
    }
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_bytes(name, compiled).remove_name_section(true).remove_producers_section(true);
    Ok(bindgen.keep_lld_exports(true).web(true)?.generate(out)?)
}

/// Returns the first download.
fn split(compiled: &[u8], out: &Path) -> Result<Vec<u8>, Box<dyn Error>> {
    // The two parts work only as a pair, so no cache may answer with another release's.
    let mut version = DefaultHasher::new();
    version.write(compiled);
    let folder = format!("snippets/{:016x}", version.finish());
    _ = fs::remove_dir_all(out.join("snippets"));
    fs::create_dir_all(out.join(&folder))?;

    let (first, loader) = (out.join("first.wasm"), format!("./{folder}/load-rest.js"));
    let mut options = wasm_split_cli_support::Options::new(compiled);
    options.output_dir = out;
    options.main_out_path = &first;
    options.link_name = &loader;
    options.main_module = "../../load.js";
    for part in wasm_split_cli_support::transform(options)?.split_modules {
        fs::write(out.join(&folder).join("split_rest.wasm"), without_names(&fs::read(&part)?)?)?;
        fs::remove_file(part)?;
    }
    let bytes = fs::read(&first)?;
    fs::remove_file(first)?;
    Ok(bytes)
}

/// Only a debugger reads the custom sections, and they are a third of the file.
fn without_names(module: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut stripped = wasm_encoder::Module::new();
    for payload in wasmparser::Parser::new(0).parse_all(module) {
        if let Some((id @ 1.., range)) = payload?.as_section() {
            let data = &module[range.start as usize..range.end as usize];
            stripped.section(&wasm_encoder::RawSection { id, data });
        }
    }
    Ok(stripped.finish())
}
