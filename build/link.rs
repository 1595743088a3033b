//! Turns a compiled wasm program into the files that a browser loads. The bridge's build and Trunk
//! both use it, so they ship the same page.

use std::error::Error;
use std::path::Path;

/// Writes NAME.js and NAME_bg.wasm in `out`.
pub fn link(program: &Path, name: &str, out: &Path) -> Result<(), Box<dyn Error>> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(program).out_name(name);
    Ok(bindgen.remove_name_section(true).remove_producers_section(true).web(true)?.generate(out)?)
}
