//! The part of the `wasm-bindgen` program that Trunk uses. tools.sh links it with the library that
//! cargo has compiled for build.rs, which takes seconds where the real program takes minutes.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.remove_name_section(true).remove_producers_section(true);
    let mut folder = None;
    for argument in std::env::args().skip(1) {
        match argument.split_once('=').unwrap_or((&argument, "")) {
            ("--version", _) => {
                println!("wasm-bindgen {}", env!("BINDGEN_VERSION"));
                return Ok(());
            }
            ("--target", "web") => _ = bindgen.web(true)?,
            ("--out-dir", path) => folder = Some(path.to_owned()),
            ("--out-name", name) => _ = bindgen.out_name(name),
            ("--no-typescript", _) => {}
            _ if argument.starts_with('-') => Err(format!("{argument} is not supported"))?,
            _ => _ = bindgen.input_path(&argument),
        }
    }
    Ok(bindgen.generate(folder.ok_or("--out-dir is missing")?)?)
}
